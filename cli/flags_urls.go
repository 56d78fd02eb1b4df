package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/internal/tempfile"
	"github.com/trawl/trawl/spider/site"
)

// maxPipedList bounds the copy of a list that comes through a pipe.
const maxPipedList = 16 << 30

// A urlList is the file of --urls. It is read twice: whole before any request, so that a bad line costs no crawl,
// and then as the crawl needs it.
type urlList struct {
	name   string // empty if there is no list
	column string // empty unless the user has chosen one
	file   *os.File
	spool  *tempfile.File // set if file is a copy
	digest string         // of its URLs
}

func (l *urlList) defineOn(flags *pflag.FlagSet) {
	flags.StringVar(&l.name, "urls", "", "read URLs from `FILE`: one a line, or CSV; - is standard input")
	flags.StringVar(&l.column, "url-column", "", "the `COLUMN` of --urls, by its name or its number from 1")
}

// open checks the list, if there is one. The caller closes it, also after an error.
func (l *urlList) open(a *app) error {
	if l.name == "" && l.column != "" {
		return usage(errors.New("--url-column is for a list of URLs; add --urls FILE"))
	} else if l.name == "" {
		return nil
	}
	var err error
	if l.name == "-" {
		l.name = "standard input"
		err = cmp.Or(l.copyOf(a.interrupted, a.stdin), a.files.redirected(l.name, a.stdin, false))
	} else {
		err = cmp.Or(l.openFile(a.interrupted), a.files.read("--urls", l.name))
	}
	if err != nil {
		err = fmt.Errorf("--urls: %w", err)
	} else {
		err = l.check(a.interrupted)
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	return usage(err)
}

func (l *urlList) check(ctx context.Context) error {
	digest := sha256.New()
	for url, err := range l.urls {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		fmt.Fprintln(digest, url)
	}
	l.digest = fmt.Sprintf("%x", digest.Sum(nil))
	return nil
}

func (l *urlList) openFile(ctx context.Context) (err error) {
	if l.file, err = os.Open(l.name); err != nil {
		return err
	}
	if info, err := l.file.Stat(); err != nil || info.Mode().IsRegular() {
		return err
	}
	pipe := l.file
	defer pipe.Close()
	return l.copyOf(ctx, pipe)
}

// copyOf keeps what can be read only once in a temporary file.
func (l *urlList) copyOf(ctx context.Context, pipe io.Reader) (err error) {
	if l.spool, err = tempfile.New(""); err != nil {
		return err
	}
	l.file = l.spool.File
	done := make(chan error, 1)
	go func() { // nothing can interrupt a read of standard input, so after Ctrl-C this ends with the process
		_, err := io.CopyN(l.file, pipe, maxPipedList)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-done:
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return cmp.Or(err, errors.New("the list is over 16 GiB"))
}

func (l *urlList) urls(yield func(string, error) bool) { l.read(site.ReadColumn)(yield) }

func (l *urlList) read(by func(io.Reader, string) iter.Seq2[string, error]) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if l.file == nil {
			return
		}
		for url, err := range by(io.NewSectionReader(l.file, 0, math.MaxInt64), l.column) {
			if err != nil {
				err = fmt.Errorf("%s: %w", l.name, err)
			}
			if !yield(url, err) {
				return
			}
		}
	}
}

func (l *urlList) close() {
	if l.spool != nil {
		_ = l.spool.Close()
	} else {
		_ = l.file.Close()
	}
}
