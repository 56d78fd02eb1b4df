// Package tempfile makes temporary files that not even a killed process leaves behind.
package tempfile

import (
	"errors"
	"os"
)

// A File has no name, so it cannot be opened again, and is gone once closed. Windows keeps the name until then.
type File struct {
	*os.File
	linked bool
}

// New makes a file in dir, or in the default folder for temporary files if dir is empty.
func New(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, ".trawl-*")
	if err != nil {
		return nil, err
	}
	return &File{File: file, linked: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if f.linked {
		f.linked = false
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}
