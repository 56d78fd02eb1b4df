package middleware

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

// A decoder holds the state of each format, which is costly to make, from its first use on.
type decoder struct {
	input  *bufio.Reader
	flate  io.Reader
	gzip   gzip.Reader // reads headers only
	sum    uint32      // of the gzip member so far
	brotli *brotli.Reader
	zstd   *zstd.Decoder
	begun  bool // some zstd has been decoded
}

func newDecoder() *decoder { return &decoder{input: bufio.NewReaderSize(nil, 16<<10)} }

// open returns the plain form of body. One that plainly is not in its coding, as when a proxy has undone that and
// left the header, is taken as it is.
func (d *decoder) open(coding string, body io.Reader) (io.Reader, error) {
	d.input.Reset(body)
	start, err := d.input.Peek(2)
	if len(start) == 0 {
		return nil, err
	}
	switch {
	case coding == "br":
		if d.brotli == nil {
			d.brotli = brotli.NewReader(nil)
		}
		d.brotli.Reset(d.input)
		return readerFunc(d.readBrotli), nil
	case coding == "zstd":
		if d.zstd == nil {
			// One at a time, it starts no goroutine. RFC 9659 limits the window.
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
			if err != nil {
				return nil, err
			}
		}
		d.begun = false
		return readerFunc(d.readZstd), d.zstd.Reset(d.input)
	case bytes.HasPrefix([]byte(gzipMagic), start):
		return readerFunc(d.readGzip), d.startMember()
	case len(start) == 2 && start[0]&0x8f == 8 && binary.BigEndian.Uint16(start)%31 == 0:
		_, _ = d.input.Discard(2) // the zlib wrapper, whose checksum many servers leave out
		return d.inflate()
	case coding == "deflate":
		return d.inflate()
	}
	return d.input, nil
}

func (d *decoder) inflate() (io.Reader, error) {
	if used, ok := d.flate.(flate.Resetter); ok {
		return d.flate, used.Reset(d.input, nil)
	}
	d.flate = flate.NewReader(d.input)
	return d.flate, nil
}

const gzipMagic = "\x1f\x8b"

func (d *decoder) startMember() error {
	d.sum = 0
	if err := d.gzip.Reset(d.input); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	_, err := d.inflate()
	return err
}

// readGzip differs from a gzip.Reader in taking, as browsers do, whole data without its checksum or with junk after it.
func (d *decoder) readGzip(p []byte) (int, error) {
	n, err := d.flate.Read(p)
	if d.sum = crc32.Update(d.sum, crc32.IEEETable, p[:n]); !errors.Is(err, io.EOF) {
		return n, err
	}
	const trailer = 8
	next, _ := d.input.Peek(trailer + len(gzipMagic))
	if len(next) >= trailer && binary.LittleEndian.Uint32(next) != d.sum {
		return n, gzip.ErrChecksum
	}
	if len(next) < trailer || string(next[trailer:]) != gzipMagic {
		return n, io.EOF
	}
	_, _ = d.input.Discard(trailer)
	return n, d.startMember()
}

func (d *decoder) readBrotli(p []byte) (int, error) {
	n, err := d.brotli.Read(p)
	if errors.Is(err, brotli.ErrExcessiveInput) {
		err = io.EOF
	} else if err != nil && strings.Contains(err.Error(), "truncated input") { // this one has no type
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (d *decoder) readZstd(p []byte) (int, error) {
	n, err := d.zstd.Read(p)
	if d.begun = d.begun || n > 0; d.begun && errors.Is(err, zstd.ErrMagicMismatch) {
		err = io.EOF // junk after a whole frame
	}
	return n, err
}

type readerFunc func(p []byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
