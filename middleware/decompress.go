package middleware

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/trawl/trawl/spider"
)

const (
	acceptEncoding = "gzip, deflate, br, zstd"
	maxCodings     = 4
	// maxLead is how far a decoder's input may run ahead of its output: more than any format's window.
	maxLead = 32 << 20
)

// Decompress asks for compressed responses and decodes their Stream as it is read. It removes Content-Encoding and
// Content-Length from a response that it decodes. A coding that it does not know, such as "none", is passed over.
func Decompress(next Fetch) Fetch {
	pool := &sync.Pool{New: func() any { return newDecoder() }}
	return func(ctx context.Context, req *spider.Request) (res *spider.Response, err error) {
		if _, chosen := req.Header["Accept-Encoding"]; chosen {
			res, err = next(ctx, req)
		} else {
			header := http.Header{"Accept-Encoding": {acceptEncoding}}
			maps.Copy(header, req.Header)
			res, err = next.WithHeader(ctx, req, header)
		}
		if err != nil || res.Stream == nil {
			return res, err
		}
		codings := knownCodings(res.Header["Content-Encoding"])
		if len(codings) > maxCodings {
			_ = res.Stream.Close()
			return nil, badEncoding(fmt.Errorf("the body is compressed %d times over", len(codings)))
		}
		if len(codings) > 0 && req.Method != http.MethodHead {
			for _, coding := range slices.Backward(codings) {
				res.Stream = &decoded{coding: coding, pool: pool, source: source{ReadCloser: res.Stream}}
			}
			delete(res.Header, "Content-Encoding")
			delete(res.Header, "Content-Length")
		}
		return res, nil
	}
}

func knownCodings(values []string) (codings []string) {
	for _, list := range values {
		for coding := range strings.SplitSeq(list, ",") {
			switch coding = strings.ToLower(strings.TrimSpace(coding)); coding {
			case "gzip", "x-gzip", "deflate", "br", "zstd":
				codings = append(codings, coding)
			}
		}
	}
	return codings
}

func badEncoding(err error) error { return &spider.DownloadError{Cause: "bad encoding", Err: err} }

// A decoded body has one coding undone. It takes a decoder only when it is first read.
type decoded struct {
	coding  string
	pool    *sync.Pool
	source  source
	decoder *decoder
	plain   io.Reader
	err     error
}

func (d *decoded) Read(p []byte) (n int, err error) {
	if d.err != nil {
		return 0, d.err
	}
	if d.decoder == nil {
		d.decoder, _ = d.pool.Get().(*decoder)
		d.plain, err = d.decoder.open(d.coding, &d.source)
	}
	if err == nil {
		n, err = d.plain.Read(p)
	}
	if n > 0 {
		d.source.lead = 0
	}
	if err != nil {
		d.err = d.end(err)
	}
	return n, d.err
}

// end tells the faults of the download from those of the data.
func (d *decoded) end(err error) error {
	if errors.Is(err, io.EOF) {
		// Reading on, past any junk, frees the connection and shows whether the download was whole.
		_, _ = io.CopyN(io.Discard, &d.source, drainedLength)
	}
	switch {
	case d.source.err != nil:
		return d.source.err
	case errors.Is(err, io.EOF):
		return io.EOF
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("the %s data breaks off", d.coding)
		return &spider.DownloadError{Cause: "short body", Err: err, Transient: true}
	}
	return badEncoding(fmt.Errorf("the body is not valid %s: %w", d.coding, err))
}

func (d *decoded) Close() error {
	if d.decoder != nil {
		d.decoder.input.Reset(nil)
		d.pool.Put(d.decoder)
	}
	d.decoder, d.err = nil, http.ErrBodyReadAfterClose
	return d.source.Close()
}

// A source is a decoder's input. It keeps its error, which the decoder might reword.
type source struct {
	io.ReadCloser
	lead int // bytes read since the last output
	err  error
}

func (s *source) Read(p []byte) (int, error) {
	if s.lead > maxLead {
		s.err = badEncoding(errors.New("the compressed data goes on and on, and holds nothing"))
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.ReadCloser.Read(p)
	if s.lead += n; err != io.EOF {
		s.err = err
	}
	return n, err
}
