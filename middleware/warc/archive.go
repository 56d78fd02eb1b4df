// Package warc is download middleware that archives each exchange in a WARC 1.1 file, without credentials.
//
// It belongs just outside buffering and decompression, where it sees each hop and each try, with its whole body.
//
// Bodies are stored decompressed. The file is private to its owner, and leaves out:
//
//   - in URLs, the user name, the password and the values of the parameters that logs hide
//   - all request headers but the standard ones that hold no secret
//   - response headers for cookies and proxies, and those whose names speak of a token, session, secret or
//     authentication
//   - all request bodies, since any form may be a log-in, and the answer to one that has a secret parameter; such
//     records are marked WARC-Truncated
//   - any secret of 12 bytes or more that a page repeats from its URL or Location, unless it is a stream of over 16
//     MiB
//
// An archive that is damaged before its last record, or that another crawl is writing, is refused. It is synced on
// Close, so a power loss can cost its last records.
package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/gzip"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// An Archive is a WARC file. Its Middleware is safe for concurrent use.
type Archive struct {
	path        string
	compressed  bool
	compressors sync.Pool
	lock        *flock.Flock
	mask        weburl.Mask

	mu     sync.Mutex
	file   *os.File
	size   int64 // up to the end of the last whole exchange
	broken error
}

// New returns the archive at path, whose name ends in .warc, or in .warc.gz to compress each record. The file is not
// touched until Open.
func New(path string) (*Archive, error) {
	name := strings.ToLower(path)
	a := &Archive{path: path, compressed: strings.HasSuffix(name, ".warc.gz"), lock: flock.New(path), mask: newMask()}
	a.compressors.New = func() any { return gzip.NewWriter(nil) }
	if !a.compressed && !strings.HasSuffix(name, ".warc") {
		return nil, a.explain(errors.New("end the name in .warc.gz or .warc"))
	}
	return a, nil
}

// Open starts the file, or goes to its end. If a crash has torn the last record, that is cut off. Call it before the
// crawl, and if it succeeds, Close after.
func (a *Archive) Open() (err error) {
	// Private, for pages behind a log-in can hold anything.
	if a.file, err = os.OpenFile(a.path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return a.explain(err)
	}
	if err := a.begin(); err != nil {
		return a.explain(errors.Join(err, a.file.Close(), a.lock.Unlock()))
	}
	return nil
}

func (a *Archive) begin() (err error) {
	if runtime.GOOS != "windows" { // where the lock would keep out our own writes
		if mine, err := a.lock.TryLock(); !mine {
			return cmp.Or(err, errors.New("another crawl is writing to it; give each its own"))
		}
	}
	if a.size, err = wholeLength(a.file, a.compressed); err != nil {
		return err
	}
	if err := a.file.Truncate(a.size); err != nil || a.size > 0 {
		return err
	}
	return a.append(func(w io.Writer) error { return a.encode(w, infoRecord()) })
}

// Middleware is a [middleware.Download]. If the archive cannot be written, it stops the crawl, and Close says why.
func (a *Archive) Middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		sent := time.Now()
		res, err := next(ctx, req)
		if err != nil || res.Cached || !strings.HasPrefix(req.URL, "http") {
			return res, err
		}
		if err := a.add(req, res, sent); err != nil {
			if res.Stream != nil {
				res.Stream.Close()
			}
			a.mu.Lock()
			defer a.mu.Unlock()
			a.broken = cmp.Or(a.broken, err)
			return nil, spider.Stop("the archive cannot be written")
		}
		return res, nil
	}
}

func (a *Archive) add(req *spider.Request, res *spider.Response, sent time.Time) error {
	secrets := longSecrets(req.URL, res.Header.Get("Location"))
	fromMemory := func(page []byte) error {
		// Compressed before the lock is taken, so that all cores can work.
		var records bytes.Buffer
		if !a.compressed {
			records.Grow(len(page) + 4<<10)
		}
		page = masked(page, a.mask, secrets)
		body := io.NewSectionReader(bytes.NewReader(page), 0, int64(len(page)))
		if err := a.encode(&records, a.exchange(req, res, sent, body)...); err != nil {
			return err
		}
		return a.append(func(w io.Writer) error {
			_, err := records.WriteTo(w)
			return err
		})
	}
	if res.Stream == nil {
		return fromMemory(res.Body)
	}
	file, ok := res.Stream.(interface {
		io.ReaderAt
		Stat() (os.FileInfo, error)
	})
	if !ok {
		return errors.New("a body cannot be read twice; put the archive outside middleware.Buffer")
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	body := io.NewSectionReader(file, 0, info.Size())
	if len(secrets) > 0 && body.Size() <= longestSearched {
		page, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		return fromMemory(page)
	}
	records := a.exchange(req, res, sent, body)
	return a.append(func(w io.Writer) error {
		buffered := bufio.NewWriterSize(w, 64<<10) // the compressor writes a few hundred bytes at a time
		return errors.Join(a.encode(buffered, records...), buffered.Flush())
	})
}

// append adds all that write writes, or nothing.
func (a *Archive) append(write func(io.Writer) error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.broken != nil {
		return a.broken
	}
	end := io.NewOffsetWriter(a.file, a.size)
	if err := write(end); err != nil {
		return errors.Join(err, a.file.Truncate(a.size))
	}
	written, err := end.Seek(0, io.SeekCurrent)
	a.size += written
	return err
}

// encode makes each record a gzip member of its own, so that an index can point to it.
func (a *Archive) encode(w io.Writer, records ...record) (err error) {
	for _, r := range records {
		if a.compressed {
			member := a.compressors.Get().(*gzip.Writer)
			member.Reset(w)
			err = errors.Join(r.writeTo(member), member.Close())
			member.Reset(nil)
			a.compressors.Put(member)
		} else {
			err = r.writeTo(w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close syncs the file, and reports whether any exchange could not be archived.
func (a *Archive) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := errors.Join(a.broken, a.checkPath(), a.file.Sync(), a.file.Close(), a.lock.Unlock()); err != nil {
		return a.explain(err)
	}
	return nil
}

// checkPath is needed because writes to an unlinked file still succeed.
func (a *Archive) checkPath() error {
	written, err := a.file.Stat()
	if named, _ := os.Stat(a.path); err == nil && !os.SameFile(written, named) {
		return errors.New("the file was removed or replaced during the crawl, so the exchanges are not in it")
	}
	return err
}

func (a *Archive) explain(err error) error { return fmt.Errorf("archive %s: %w", a.path, err) }
