package media

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"time"

	"github.com/trawl/trawl/internal/tempfile"
	"github.com/trawl/trawl/scraper/objects"
)

// A bucket is the store for one item's files in object storage. They pass through temporary files.
type bucket struct {
	ctx     context.Context
	objects objects.Bucket
	prefix  string
}

func (b bucket) key(name string) string { return path.Join(b.prefix, name) }

func (b bucket) stat(name string) (size int64, written time.Time, err error) {
	object, err := b.objects.Stat(b.ctx, b.key(name))
	return object.Size, object.Written, err
}

func (b bucket) open(name string) (readable, error) {
	return spool(func(w io.Writer) error {
		_, err := b.objects.Get(b.ctx, b.key(name), w)
		return err
	})
}

func (b bucket) write(name, mediaType string, fill func(io.Writer) error) error {
	file, err := spool(fill)
	if err != nil {
		return err
	}
	defer file.Close()
	return objects.PutFile(b.ctx, b.objects, b.key(name), file.File, objects.PutOptions{ContentType: mediaType})
}

func (b bucket) readEntry(name string) ([]byte, error) {
	var data bytes.Buffer
	_, err := b.objects.Get(b.ctx, b.key(name), &data)
	return data.Bytes(), err
}

func (b bucket) writeEntry(name string, data []byte) error {
	content := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	return b.objects.Put(b.ctx, b.key(name), content, objects.PutOptions{ContentType: "application/json"})
}

func (bucket) Close() error { return nil }

// spool returns a temporary file with what fill has written.
func spool(fill func(io.Writer) error) (*tempfile.File, error) {
	file, err := tempfile.New("")
	if err != nil {
		return nil, err
	}
	if err := fill(io.NewOffsetWriter(file, 0)); err != nil { // which leaves the file at its start
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
