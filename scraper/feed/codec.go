package feed

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A codec is a kind of compression.
type codec struct {
	reader func(io.Reader) (io.ReadCloser, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

func findCodec(extension string) *codec {
	switch extension {
	case ".gz":
		return &codec{
			reader: func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
			writer: func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		}
	case ".zst":
		return &codec{
			reader: func(r io.Reader) (io.ReadCloser, error) {
				decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
				if err != nil {
					return nil, err
				}
				return decoder.IOReadCloser(), nil
			},
			writer: func(w io.Writer) (io.WriteCloser, error) {
				return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
			},
		}
	}
	return nil
}
