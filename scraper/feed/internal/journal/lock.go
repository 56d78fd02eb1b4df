package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrBusy says that another journal has the work folder.
var ErrBusy = errors.New("another crawl, or another feed of this one, is writing it")

// A lock is the right to a work folder. It ends with its process.
type lock struct{ file *flock.Flock }

func acquire(folder string) (*lock, error) {
	path := filepath.Join(folder, "lock")
	for {
		if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		// The last holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
		before, _ := os.Stat(path)
		file := flock.New(path)
		locked, err := file.TryLock()
		if _, gone := os.Lstat(folder); err != nil && errors.Is(gone, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if !locked {
			return nil, ErrBusy
		}
		if after, _ := os.Stat(path); os.SameFile(before, after) {
			return &lock{file}, nil
		}
		file.Close()
	}
}

// release also removes the folder, if the lock was the last thing in it.
func (l *lock) release() {
	err := os.Remove(l.file.Path())
	l.file.Close()
	if err != nil { // Windows removes no open file.
		os.Remove(l.file.Path())
	}
	os.Remove(filepath.Dir(l.file.Path()))
}
