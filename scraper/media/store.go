package media

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"mime"
	"path"
	"time"
)

// A store holds the files and their index: a folder, or a bucket.
type store interface {
	stat(name string) (size int64, written time.Time, err error)
	open(name string) (readable, error)
	// write makes a file appear whole or not at all.
	write(name, mediaType string, fill func(io.Writer) error) error
	readEntry(name string) ([]byte, error)
	writeEntry(name string, data []byte) error
	Close() error
}

type readable interface {
	io.ReadCloser
	io.ReaderAt
}

// An entry of the index spares a crawl from reading a fresh file for its checksum.
type entry struct {
	Path    string
	Type    string
	Size    int64
	SHA256  string
	Fetched time.Time
	Written time.Time // the file's modification time, which tells whether it has been changed since
}

// openStore returns the store for one item's files.
func (c *crawl) openStore(ctx context.Context, options Options) (store, error) {
	if options.Bucket == nil {
		return c.openFolder(options.Dir)
	}
	c.begin.Do(func() { c.began = time.Now() })
	return bucket{ctx, options.Bucket, options.Dir}, nil
}

// lookUp returns the entry for url, if its file is still as it was written.
func lookUp(s store, url string) (e entry, ok bool) {
	data, err := s.readEntry(path.Join(indexDir, urlHash(url)))
	if err != nil || json.Unmarshal(data, &e) != nil {
		return e, false
	}
	size, written, err := s.stat(e.Path)
	return e, err == nil && size == e.Size && written.Equal(e.Written)
}

// keep stores the body of url.
func keep(s store, url, contentType string, body io.Reader) (entry, error) {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	e, sum := entry{Path: fileName(url, mediaType), Type: mediaType, Fetched: time.Now()}, sha256.New()
	err := s.write(e.Path, mediaType, func(w io.Writer) error {
		_, err := io.Copy(io.MultiWriter(w, sum), body)
		return err
	})
	if err == nil {
		e.Size, e.Written, err = s.stat(e.Path)
	}
	if err != nil {
		return e, err
	}
	e.SHA256 = hex.EncodeToString(sum.Sum(nil))
	data, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	return e, s.writeEntry(path.Join(indexDir, urlHash(url)), data)
}
