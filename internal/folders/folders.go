// Package folders changes folders in ways that survive a loss of power.
package folders

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Make makes a folder and its missing parents, which only their owner can read.
func Make(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return os.MkdirAll(path, 0o700) // which fails unless it is a folder
	}
	if err := Make(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return Sync(parent)
}

// Sync stores the names in a folder, where the system has a way to.
func Sync(path string) error { return SyncBy(path, (*os.File).Sync) }

// SyncBy is [Sync] for a caller that has its own way to sync a file.
func SyncBy(path string, sync func(*os.File) error) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := sync(dir); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
