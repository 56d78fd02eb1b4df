package objects

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl/internal/folders"
)

// etagsDir has, for each file that began as a copy of an object, that object's ETag.
const etagsDir = ".etags-v1"

// A Folder is a staging folder: a local one whose files become the objects of those names beside some key.
type Folder struct {
	Dir string
	// Fresh says that no earlier process has left anything in it.
	Fresh bool

	bucket Bucket
	prefix string
	writer string
}

// Stage returns the folder for a key, once the bucket has shown that it can be written. Under root, it is the same
// folder in every process. If root is empty, it is a new temporary one.
func Stage(ctx context.Context, bucket Bucket, key, root string) (f *Folder, err error) {
	if err := bucket.Check(ctx, key); err != nil {
		return nil, err
	}
	f = &Folder{bucket: bucket, Fresh: true}
	f.prefix, _ = path.Split(key)
	if root == "" {
		f.Dir, err = os.MkdirTemp("", "trawl-upload-")
	} else if f.Dir, err = filepath.Abs(filepath.Join(root, digest(bucket.URL(key)))); err == nil {
		_, missing := os.Stat(f.Dir)
		f.Fresh = missing != nil
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // without it, the folder's name must do
	f.writer = digest(host + f.Dir)
	return f, folders.Make(f.local(etagsDir))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (f *Folder) local(name ...string) string { return filepath.Join(f.Dir, filepath.Join(name...)) }

// URL names an object in messages.
func (f *Folder) URL(name string) string { return f.bucket.URL(f.prefix + name) }

// Objects returns the sizes of the objects whose names begin with start.
func (f *Folder) Objects(ctx context.Context, start string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for object, err := range f.bucket.List(ctx, f.prefix+start) {
		if err != nil {
			return nil, err
		}
		sizes[strings.TrimPrefix(object.Key, f.prefix)] = object.Size
	}
	return sizes, nil
}

// Files returns the names of the files that wait in the folder.
func (f *Folder) Files() (names []string, err error) {
	entries, err := os.ReadDir(f.Dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Read copies an object to w.
func (f *Folder) Read(ctx context.Context, name string, w io.Writer) error {
	_, err := f.bucket.Get(ctx, f.prefix+name, w)
	return err
}

// Remove removes an object.
func (f *Folder) Remove(ctx context.Context, name string) error {
	return f.bucket.Remove(ctx, f.prefix+name)
}

// Download makes a file of an object, to be added to. It does nothing if there is no such object, or if the file is
// there already, which is then the newer one.
func (f *Folder) Download(ctx context.Context, name string) error {
	if _, err := os.Stat(f.local(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	draft, err := os.Create(f.local(etagsDir, "draft"))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	object, missing := f.bucket.Get(ctx, f.prefix+name, draft)
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil || errors.Is(missing, fs.ErrNotExist) {
		return err
	} else if missing != nil {
		return missing
	}
	if err := os.WriteFile(f.local(etagsDir, digest(name)), []byte(object.ETag), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), f.local(name)); err != nil {
		return err
	}
	return folders.Sync(f.Dir)
}

// Upload makes an object of a file, and can be repeated. Unless it is to replace whatever is there, it overwrites only
// the object that the file was downloaded from, or this folder's own upload.
func (f *Folder) Upload(ctx context.Context, name string, replace bool) error {
	if err := f.upload(ctx, name, replace); err != nil {
		return fmt.Errorf("upload %s: %w; it is kept as %s", name, err, f.local(name))
	}
	return nil
}

func (f *Folder) upload(ctx context.Context, name string, replace bool) (err error) {
	options := PutOptions{Writer: f.writer}
	if !replace {
		if options.Over, err = f.overwritable(ctx, name); err != nil {
			return err
		}
	}
	file, err := os.Open(f.local(name))
	if err != nil {
		return err
	}
	defer file.Close()
	return PutFile(ctx, f.bucket, f.prefix+name, file, options)
}

func (f *Folder) overwritable(ctx context.Context, name string) (*Object, error) {
	object, err := f.bucket.Stat(ctx, f.prefix+name)
	if errors.Is(err, fs.ErrNotExist) {
		return &Object{}, nil
	} else if err != nil {
		return nil, err
	}
	if etag, err := os.ReadFile(f.local(etagsDir, digest(name))); object.Writer == f.writer || err == nil && string(etag) == object.ETag {
		return &object, nil
	}
	return nil, ErrChanged
}

// Discard removes the folder with all its files.
func (f *Folder) Discard() error {
	// Renamed first, or a crash could leave a part of it that passes for the whole.
	gone := f.Dir + ".gone"
	if err := errors.Join(os.RemoveAll(gone), os.Rename(f.Dir, gone)); err != nil {
		return err
	}
	return os.RemoveAll(gone)
}

// PutFile uploads the whole of a file.
func PutFile(ctx context.Context, bucket Bucket, key string, file *os.File, options PutOptions) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return bucket.Put(ctx, key, io.NewSectionReader(file, 0, info.Size()), options)
}
