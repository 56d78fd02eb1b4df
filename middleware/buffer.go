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

	// An unfinished body stays in memory up to smallLength, and while the budget has room up to heldLength.
	smallLength = 256 << 10
	heldLength  = 2 << 20
	// drainedLength is the most that is read of an unwanted body to save its connection.
	drainedLength = 16 << 10
)

// A Budget is the memory that the bodies of a crawl share. The context is that of the body's download.
type Budget interface {
	// Charge counts n more bytes, or fewer if n is negative, and reports whether there is still room.
	Charge(ctx context.Context, n int64) (room bool)
	// Admit charges n bytes as soon as there is room.
	Admit(ctx context.Context, n int64) error
}

type noBudget struct{}

func (noBudget) Charge(context.Context, int64) bool { return true }
func (noBudget) Admit(context.Context, int64) error { return nil }

// Buffer finishes a download: it reads the response's Stream into Body, or for a streamed request into a temporary
// file that becomes the Stream. A body over maxSize, or over the request's own MaxSize, is an error and never cut.
// Zero means [DefaultMaxSize].
//
// Each Body is left charged to budget, which may be nil. A large one arrives in a temporary file and waits there for
// room, so the budget never slows a download or makes it time out.
//
// The files lie in TMPDIR and have no names, so a crash leaves none. Where TMPDIR is missing or full, bodies stay in
// memory.
func Buffer(maxSize int64, budget Budget) Download {
	maxSize = cmp.Or(maxSize, DefaultMaxSize)
	if budget == nil {
		budget = noBudget{}
	}
	blocks := newBlockPool()
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if res == nil || res.Stream == nil {
				return res, err
			}
			body := &limitedBody{ctx: ctx, from: res.Stream, budget: budget, declared: declaredLength(req, res)}
			defer body.close()
			if res.Stream = nil; err != nil {
				return res, err
			}
			switch {
			case req.HTMLOnly && res.Status/100 == 2 && !isWanted(res.Header, req.AlsoTypes):
				if 0 < body.declared && body.declared <= drainedLength {
					_, _ = io.CopyN(io.Discard, body.from, drainedLength+1)
				}
				return nil, spider.Skip("not HTML")
			case req.Stream && req.Accepts(res.Status):
				body.limit = cmp.Or(req.MaxSize, max(maxSize, DefaultMaxStreamSize))
				res.Stream, err = spool(req.SpoolDir, body)
			case req.Stream: // an error page, which the file's limit is not meant for
				body.limit = maxSize
				res.Body, err = body.readAll(blocks, req.SpoolDir)
			default:
				body.limit = cmp.Or(req.MaxSize, maxSize)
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

// isWanted is true for HTML, for the types that a browser takes as no type, and for a type or a file's name with one of
// the endings.
func isWanted(header http.Header, endings []string) bool {
	contentType := header.Get("Content-Type")
	if end := strings.IndexAny(contentType, ";, "); end >= 0 {
		contentType = contentType[:end]
	}
	switch contentType = strings.ToLower(contentType); contentType {
	case "text/html", "application/xhtml+xml", "unknown/unknown", "application/unknown", "*/*":
		return true
	}
	// Many a server leaves a name with spaces unquoted, which package mime refuses.
	disposition := strings.ReplaceAll(strings.ToLower(header.Get("Content-Disposition")), `"`, ";") + ";"
	return !strings.Contains(contentType, "/") || slices.ContainsFunc(endings, func(ending string) bool {
		return strings.HasSuffix(contentType, ending) || strings.Contains(disposition, "."+ending+";")
	})
}

// A limitedBody fails once it is known to be over its limit.
type limitedBody struct {
	ctx             context.Context
	from            io.ReadCloser // nil once closed
	budget          Budget
	declared, limit int64
	read, charged   int64
}

func (b *limitedBody) Read(p []byte) (n int, err error) {
	if b.declared <= b.limit {
		n, err = b.from.Read(p)
	}
	b.read += int64(n)
	if max(b.read, b.declared) > b.limit {
		limit := humanize.IBytes(uint64(max(b.limit, 0)))
		err := fmt.Errorf("the body is over %s; raise --max-size or the request's MaxSize", limit)
		return 0, &spider.DownloadError{Cause: "too large", Err: err}
	}
	return n, err
}

func (b *limitedBody) close() {
	if b.from != nil {
		_ = b.from.Close()
		b.from = nil
	}
}

// readAll holds little in memory until the body is whole, since hundreds of downloads may each be large, or a bomb.
func (b *limitedBody) readAll(blocks *sync.Pool, spoolDir string) (body []byte, err error) {
	defer func() { b.chargeTo(int64(len(body))) }()
	parts := partialBody{blocks: blocks, dir: spoolDir}
	defer parts.close()
	if 0 <= b.declared && b.declared <= b.limit {
		_, stored := b.from.(sized)
		if stored && b.declared > smallLength {
			if err := b.admit(b.declared); err != nil {
				return nil, err
			}
		}
		if stored || b.mayHold(b.declared) {
			body, ended, err := fill(b, make([]byte, b.declared+1)) // with room to see the end
			if err != nil {
				return nil, err
			} else if ended {
				return body, nil
			}
			parts.add(body)
		}
	}
	for ended := false; !ended; {
		if ended, err = parts.readBlock(b); err != nil {
			return nil, err
		}
		if parts.file != nil || !b.mayHold(parts.size) {
			parts.spill()
			b.chargeTo(parts.size - parts.filed)
		}
	}
	if b.close(); parts.file != nil {
		if err := b.admit(parts.size); err != nil {
			return nil, err
		}
	}
	return parts.bytes()
}

// mayHold reports whether n bytes of an unfinished body may be in memory, and charges them unless they are too many.
func (b *limitedBody) mayHold(n int64) bool {
	return n <= heldLength && (b.chargeTo(n) || n <= smallLength)
}

func (b *limitedBody) chargeTo(total int64) (room bool) {
	more := total - b.charged
	b.charged = total
	return b.budget.Charge(b.ctx, more)
}

func (b *limitedBody) admit(total int64) error {
	b.chargeTo(0)
	err := b.budget.Admit(b.ctx, total)
	if err == nil {
		b.charged = total
	}
	return err
}
