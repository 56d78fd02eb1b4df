package middleware

import (
	"errors"
	"io"
	"os"

	"github.com/trawl/trawl/internal/tempfile"
	"github.com/trawl/trawl/spider"
)

// spool returns body by way of a temporary file in dir.
func spool(dir string, body io.Reader) (io.ReadCloser, error) {
	file, err := tempfile.New(dir)
	if err != nil {
		return nil, diskError(err)
	}
	if _, err = io.Copy(file.File, body); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, diskError(err)
	}
	return file, nil
}

// diskError names the errors of a file, and leaves those of the download as they are.
func diskError(err error) error {
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return &spider.DownloadError{Cause: "disk", Err: err}
	}
	return err
}
