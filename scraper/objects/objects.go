// Package objects is object storage, as feeds, downloads and archives need it. Package s3 has the client.
//
// An object cannot be appended to or taken back. So what grows is written as a file in a staging [Folder], with all the
// crash safety of a file, and is uploaded when it is whole.
package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"time"
	"unicode/utf8"
)

// A Bucket holds objects by key. It is safe for concurrent use. The error for a missing object is [fs.ErrNotExist].
type Bucket interface {
	// URL names a key in messages. It holds no secret.
	URL(key string) string
	// Check finds out whether an object could be put at key, and leaves none.
	Check(ctx context.Context, key string) error
	Stat(ctx context.Context, key string) (Object, error)
	// List gives the key and size of the objects whose keys are prefix followed by no further slash.
	List(ctx context.Context, prefix string) iter.Seq2[Object, error]
	Get(ctx context.Context, key string, w io.Writer) (Object, error)
	// Put makes an object appear whole or not at all.
	Put(ctx context.Context, key string, content *io.SectionReader, options PutOptions) error
	Remove(ctx context.Context, key string) error
}

// An Object describes what a bucket has at a key.
type Object struct {
	Key     string
	Size    int64
	ETag    string
	Written time.Time
	Writer  string // from [PutOptions]
}

// PutOptions adjust an upload.
type PutOptions struct {
	ContentType string // by default that of the key's extension
	Writer      string // stays with the object, for its writer to know it again
	// Over, if set, is the object that is to be replaced, or the zero Object for none. If the server finds another, the
	// error is [ErrChanged]. Not every server looks.
	Over *Object
}

var (
	// ErrRefused is in the error of a bucket that does not exist or does not take the credentials.
	ErrRefused = errors.New("refused")
	// ErrChanged says that an upload would have overwritten another writer's.
	ErrChanged = errors.New("something else has written it meanwhile")
)

// maxKey leaves room under S3's 1,024 bytes for what placeholders stand for.
const maxKey = 900

// CheckKey refuses a key that servers or their tools would refuse, or read as another.
func CheckKey(key string) error {
	switch {
	case len(key) > maxKey || !utf8.ValidString(key):
		return fmt.Errorf("the key must be UTF-8 of at most %d bytes", maxKey)
	case key == "." || !fs.ValidPath(key):
		return errors.New(`name an object, as in s3://BUCKET/FOLDER/NAME, with no part empty, "." or ".."`)
	}
	return nil
}
