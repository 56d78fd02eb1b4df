package middleware

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/trawl/trawl/spider"
)

const (
	// DefaultMaxSize limits a body in memory, after decompression.
	DefaultMaxSize = 64 << 20
	// DefaultMaxStreamSize limits the body of a streamed request.
	DefaultMaxStreamSize = 4 << 30

	// heldLength is the most of an unfinished body that is kept in memory.
	heldLength = 2 << 20
	// drainedLength is the most that is read of an unwanted body to save its connection.
	drainedLength = 16 << 10
)

// Buffer finishes a download: it reads the response's Stream into Body, or for a streamed request into a temporary
// file that becomes the Stream. A body over maxSize, or over the request's own MaxSize, is an error and never cut.
// Zero means [DefaultMaxSize]. Unless nil, meter hears of the bytes of a Body as they arrive, also in a download
// that then fails.
func Buffer(maxSize int64, meter func(ctx context.Context, n int)) Download {
	maxSize = cmp.Or(maxSize, DefaultMaxSize)
	blocks := &sync.Pool{New: func() any { return new(block) }}
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if res == nil || res.Stream == nil {
				return res, err
			}
			stream, declared := res.Stream, declaredLength(req, res)
			defer stream.Close()
			if res.Stream = nil; err != nil {
				return res, err
			}
			body := &limitedBody{ctx: ctx, from: stream, declared: declared}
			switch {
			case req.HTMLOnly && res.Status/100 == 2 && !mayBeHTML(res.Header.Get("Content-Type")):
				if 0 < declared && declared <= drainedLength {
					_, _ = io.CopyN(io.Discard, stream, drainedLength+1)
				}
				return nil, spider.Skip("not HTML")
			case req.Stream && req.Accepts(res.Status):
				body.limit = cmp.Or(req.MaxSize, max(maxSize, DefaultMaxStreamSize))
				res.Stream, err = spool(req.SpoolDir, body)
			case req.Stream: // an error page, which the file's limit is not meant for
				body.limit, body.meter = maxSize, meter
				res.Body, err = body.readAll(blocks, req.SpoolDir)
			default:
				body.limit, body.meter = cmp.Or(req.MaxSize, maxSize), meter
				res.Body, err = body.readAll(blocks, req.SpoolDir)
			}
			// A browser does not read a redirect's body, so many a broken one is in use.
			if err != nil && (ctx.Err() != nil || res.Status/100 != 3 || req.Accepts(res.Status)) {
				return nil, err
			} else if err != nil {
				res.Body = nil
			}
			return res, nil
		}
	}
}

// A block holds a piece of a body whose length is not yet known.
type block [32 << 10]byte

// A sized stream is all there already, as one from the cache is.
type sized interface{ Size() int64 }

// declaredLength returns -1 if the length is unknown.
func declaredLength(req *spider.Request, res *spider.Response) int64 {
	if req.Method == http.MethodHead || res.Status == http.StatusNoContent || res.Status == http.StatusNotModified {
		return 0
	}
	if whole, ok := res.Stream.(sized); ok {
		return whole.Size()
	}
	if values := res.Header["Content-Length"]; len(values) > 0 {
		if length, err := strconv.ParseInt(values[0], 10, 64); err == nil {
			return length
		}
	}
	return -1
}

// mayBeHTML is also true for the types that a browser takes as no type.
func mayBeHTML(contentType string) bool {
	if end := strings.IndexAny(contentType, ";, "); end >= 0 {
		contentType = contentType[:end]
	}
	switch strings.ToLower(contentType) {
	case "text/html", "application/xhtml+xml", "unknown/unknown", "application/unknown", "*/*":
		return true
	}
	return !strings.Contains(contentType, "/")
}

// A limitedBody fails once it is known to be over its limit.
type limitedBody struct {
	ctx             context.Context
	from            io.Reader
	meter           func(ctx context.Context, n int)
	declared, limit int64
	read            int64
}

func (b *limitedBody) Read(p []byte) (n int, err error) {
	if b.declared <= b.limit {
		n, err = b.from.Read(p)
	}
	if b.read += int64(n); n > 0 && b.meter != nil {
		b.meter(b.ctx, n)
	}
	if max(b.read, b.declared) > b.limit {
		limit := humanize.IBytes(uint64(max(b.limit, 0)))
		err := fmt.Errorf("the body is over %s; raise --max-size or the request's MaxSize", limit)
		return 0, &spider.DownloadError{Cause: "too large", Err: err}
	}
	return n, err
}

// readAll holds little in memory until the body has proved to be within the limit, since hundreds of downloads may
// each be a bomb. The rest waits in a file.
func (b *limitedBody) readAll(blocks *sync.Pool, spoolDir string) ([]byte, error) {
	var held [][]byte
	if _, whole := b.from.(sized); 0 <= b.declared && b.declared <= b.limit && (whole || b.declared <= heldLength) {
		body, ended, err := b.fill(make([]byte, b.declared+1)) // with room to see the end
		if ended {
			return body, err
		}
		held = append(held, body)
	}
	for b.read < heldLength {
		block, _ := blocks.Get().(*block)
		defer blocks.Put(block)
		piece, ended, err := b.fill(block[:])
		if held = append(held, piece); ended {
			return slices.Concat(held...), err
		}
	}
	file, err := newSpool(spoolDir)
	if err != nil { // a crawl of pages must not need a disk
		rest, err := io.ReadAll(b)
		return slices.Concat(append(held, rest)...), err
	}
	defer file.Close()
	if err := file.fill(b); err != nil {
		return nil, err
	}
	body := make([]byte, 0, b.read)
	for _, piece := range held {
		body = append(body, piece...)
	}
	_, err = io.ReadFull(file, body[len(body):cap(body)])
	return body[:cap(body)], diskError(err)
}

// fill reads until room is full or the body has ended.
func (b *limitedBody) fill(room []byte) (filled []byte, ended bool, err error) {
	filled = room[:0]
	for len(filled) < len(room) && err == nil {
		var n int
		n, err = b.Read(room[len(filled):])
		filled = room[:len(filled)+n]
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
		return filled, true, nil
	}
	return filled, err != nil, err
}
