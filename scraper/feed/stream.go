package feed

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/trawl/trawl/scraper"
)

// Stream returns a feed that writes to w in a text format: options.Format, or else JSON Lines. It does not close w.
// Nothing can be taken back from a stream, so after a crash it may get an item again.
func Stream(w io.Writer, options Options) (*Feed, error) {
	f := &Feed{path: "-", options: options, stream: &stream{out: w}}
	if err := f.configure(); err != nil {
		return nil, f.wrap(err)
	}
	return f, nil
}

// A stream is an output that can only be appended to, and never read or undone.
type stream struct {
	feed    *Feed
	text    textFormat
	out     io.Writer
	closers []io.Closer // the outermost first
	syntax  syntax
	begun   bool
	rows    []byte
}

// isStream also knows the names of open descriptors, behind which a shell may have put a plain file.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "/dev/stdout" || path == "/dev/stderr" ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/") ||
		err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

func (f *Feed) configureStream() error {
	text, isText := f.format.(textFormat)
	switch {
	case !isText:
		return fmt.Errorf("%s needs a file, not a pipe or a device", f.format.Extension())
	case f.options.rotates():
		return errors.New("a pipe or a device cannot be split into batches")
	case f.stream == nil:
		f.stream = &stream{}
	}
	f.stream.feed, f.stream.text, f.stream.syntax = f, text, text.newSyntax()
	return nil
}

func (s *stream) open(ctx context.Context) error {
	if s.out == nil {
		file, err := openStream(ctx, s.feed.path)
		if err != nil {
			return err
		}
		s.out, s.closers = file, []io.Closer{file}
	}
	if s.text.codec != nil {
		packer, err := s.text.codec.writer(s.out)
		if err != nil {
			return errors.Join(err, s.release())
		}
		s.out, s.closers = packer, append([]io.Closer{packer}, s.closers...)
	}
	return nil
}

// openStream polls for a named pipe's reader, since a blocking open could not be cancelled.
func openStream(ctx context.Context, path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode()&fs.ModeNamedPipe == 0 {
		return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	}
	for {
		probe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		if err == nil {
			defer probe.Close()
			return os.OpenFile(path, os.O_WRONLY, 0) // Not every system can poll a pipe for room.
		} else if !errors.Is(err, syscall.ENXIO) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("nothing reads the pipe: %w", context.Cause(ctx))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// begin writes the head. A table's columns are those of the first batch.
func (s *stream) begin(items []scraper.Item) error {
	s.begun = true
	nothing := bufio.NewReader(strings.NewReader(""))
	if t, ok := s.syntax.(*table); ok {
		t.fit(s.feed.options.header(), func(yield func([]byte) bool) {
			for i := range items {
				if item := s.feed.chooser.choose(&items[i]); item != nil && !yield(item) {
					return
				}
			}
		})
		return t.widen(s.out, nothing, 0)
	}
	end, err := s.syntax.scan(nothing)
	if err == nil {
		_, err = io.WriteString(s.out, end.mend)
	}
	return err
}

var errLateColumn = errors.New("an item has a field that the header lacks, and a pipe cannot be rewritten; " +
	"choose the fields, or write to a file")

func (s *stream) write(items []scraper.Item) error {
	if !s.begun && slices.ContainsFunc(items, func(item scraper.Item) bool { return s.feed.chooser.choose(&item) != nil }) {
		if err := s.begin(items); err != nil {
			return err
		}
	}
	rejected := rejections{}
	s.rows = s.rows[:0]
	for i := range items {
		if item := s.feed.chooser.choose(&items[i]); item != nil {
			var ok bool
			if s.rows, ok = s.syntax.row(s.rows, item); !ok {
				rejected[i] = errLateColumn
			}
		}
	}
	_, err := s.out.Write(s.rows)
	if packer, packed := s.out.(interface{ Flush() error }); packed && err == nil {
		err = packer.Flush()
	}
	if err != nil {
		return err
	}
	return rejected.err()
}

func (s *stream) close() (err error) {
	if !s.begun {
		err = s.begin(nil)
	}
	if foot := s.syntax.foot(); err == nil && foot != "" {
		_, err = io.WriteString(s.out, foot)
	}
	return errors.Join(err, s.release())
}

func (s *stream) release() (err error) {
	for _, closer := range s.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
