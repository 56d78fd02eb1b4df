package middleware

import (
	"errors"
	"io"
	"os"

	"github.com/trawl/trawl/spider"
)

// A spoolFile holds a body, and is gone once closed.
type spoolFile struct {
	*os.File
	linked bool
}

func newSpool(dir string) (*spoolFile, error) {
	file, err := os.CreateTemp(dir, ".trawl-*")
	if err != nil {
		return nil, diskError(err)
	}
	// Without a name, not even a killed process leaves it behind. Windows does not allow that.
	return &spoolFile{File: file, linked: os.Remove(file.Name()) != nil}, nil
}

// spool returns body by way of a file in dir.
func spool(dir string, body io.Reader) (io.ReadCloser, error) {
	file, err := newSpool(dir)
	if err != nil {
		return nil, err
	}
	if err := file.fill(body); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// fill leaves the file ready to be read.
func (s *spoolFile) fill(body io.Reader) error {
	_, err := io.Copy(s.File, body)
	if err == nil {
		_, err = s.Seek(0, io.SeekStart)
	}
	return diskError(err)
}

func (s *spoolFile) Close() error {
	err := s.File.Close()
	if s.linked {
		s.linked = false
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}

// diskError names the errors of a file, and leaves those of the download as they are.
func diskError(err error) error {
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return &spider.DownloadError{Cause: "disk", Err: err}
	}
	return err
}
