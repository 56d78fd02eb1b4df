package feed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper/feed/internal/journal"
)

// How an item gets into the file of a series' current batch: at once, or by way of the spool.

// smallFile is the size up to which a file is rewritten for a new column at once. A larger one waits until the spool
// is a quarter of its size, so that the work stays in proportion however many columns come late.
const smallFile = 1 << 20

// bufferLimit is how much of a batch is gathered before it is written, unless each write costs a sync.
const bufferLimit = 256 << 10

func spoolFormat() textFormat { return textFormat{newSyntax: func() syntax { return jsonLines{} }} }

func noFile() *io.SectionReader { return io.NewSectionReader(nil, 0, 0) }

// appendable returns the format, if rows can be added to its files in place.
func (s *series) appendable() (textFormat, bool) {
	text, ok := plainText(s.files.format)
	return text, ok && !s.Replacing
}

func plainText(format Format) (textFormat, bool) {
	text, ok := format.(textFormat)
	return text, ok && text.codec == nil
}

func (s *series) spooled() bool { return s.Spool.Size > 0 || len(s.pending) > 0 }

// begin makes a batch the current one, and counts what its file and its spool already hold.
func (s *series) begin(batch int) (err error) {
	j := s.files.journal
	s.progress = progress{Replacing: s.Replacing, Batch: batch}
	s.syntax, s.sizeCounter = nil, sizeCounter{}
	if j.Exists(s.spool()) {
		if s.Spool, err = s.adopt(s.spool(), spoolFormat()); err != nil {
			return err
		}
	}
	if !s.Replacing {
		s.File, err = s.adopt(s.file(), s.files.format)
	}
	return err
}

// adopt checks that items can be added to the named file. If that is done in place, it creates the file or makes it
// end in a whole row and the foot.
func (s *series) adopt(name string, format Format) (journal.Mark, error) {
	j := s.files.journal
	was, err := j.Mark(name)
	if err != nil {
		return was, err
	}
	text, inPlace := plainText(format)
	var columns []string
	var end appendPoint
	err = j.Read(name, func(file *io.SectionReader) (err error) {
		if inPlace {
			columns, end, err = text.inspect(file)
		} else {
			columns, err = format.Inspect(file)
		}
		return err
	})
	header := record.NewColumns(columns)
	for _, field := range s.files.options.Fields {
		if err == nil && len(columns) > 0 && !header.Has(field) {
			err = fmt.Errorf("its columns are %q, and the chosen field %q is not among them", columns, field)
		}
	}
	switch {
	case err != nil:
		return was, &UnfitError{Name: name, Err: err}
	case inPlace:
		return j.Splice(name, was, end.keep, []byte(end.mend))
	default:
		return was, nil
	}
}

// buffer keeps an item for the next flush. Once one waits in the spool, all that follow it do.
func (s *series) buffer(item []byte) error {
	if text, ok := s.appendable(); ok && !s.spooled() {
		if s.syntax == nil {
			s.syntax = text.newSyntax()
			start := func(file *io.SectionReader) error { return text.read(file, s.syntax.start) }
			if err := s.files.journal.Read(s.file(), start); err != nil {
				return err
			}
		}
		if s.rows, ok = s.syntax.row(s.rows, item); ok {
			return nil
		}
	}
	s.pending, _ = jsonLines{}.row(s.pending, item)
	return nil
}

func (s *series) flush() (err error) {
	j := s.files.journal
	if len(s.rows) > 0 {
		foot := s.syntax.foot()
		s.rows = append(s.rows, foot...)
		if s.File, err = j.Splice(s.file(), s.File, s.File.Size-int64(len(foot)), s.rows); err != nil {
			return err
		}
		s.rows = s.rows[:0]
	}
	if len(s.pending) == 0 {
		return nil
	}
	pending := s.pending
	s.pending = s.pending[:0]
	_, inPlace := s.appendable()
	if inPlace && s.File.Size == 0 && s.Spool.Size == 0 {
		return s.fillEmpty(pending)
	}
	if s.Spool, err = j.Splice(s.spool(), s.Spool, s.Spool.Size, pending); err != nil {
		return err
	}
	if inPlace && (s.File.Size <= smallFile || s.Spool.Size >= s.File.Size/4) {
		return s.merge()
	}
	return nil
}

// fillEmpty gives a table its header and first rows in place, for someone may be following the file already.
func (s *series) fillEmpty(lines []byte) (err error) {
	var content bytes.Buffer
	items := io.NewSectionReader(bytes.NewReader(lines), 0, int64(len(lines)))
	if err := s.writeMerged(&content, noFile(), items); err != nil {
		return err
	}
	s.syntax = nil
	s.File, err = s.files.journal.Splice(s.file(), s.File, 0, content.Bytes())
	return err
}

// merge moves the spool's items into the file.
func (s *series) merge() (err error) {
	j := s.files.journal
	if err := s.verify(); err != nil {
		return err
	}
	s.File, err = j.Replace(s.file(), func(w io.Writer) error {
		return j.Read(s.spool(), func(spool *io.SectionReader) error {
			if s.Replacing {
				return s.writeMerged(w, noFile(), spool)
			}
			return j.Read(s.file(), func(old *io.SectionReader) error { return s.writeMerged(w, old, spool) })
		})
	})
	if err != nil {
		return err
	}
	s.Spool, s.syntax = journal.Mark{}, nil
	return j.Remove(s.spool())
}

func (s *series) writeMerged(w io.Writer, old, spool *io.SectionReader) error {
	var failure error
	items := func(yield func([]byte) bool) {
		lines := bufio.NewScanner(io.NewSectionReader(spool, 0, spool.Size()))
		lines.Buffer(make([]byte, bufferSize), int(spool.Size())+1)
		for lines.Scan() && yield(lines.Bytes()) {
		}
		failure = errors.Join(failure, lines.Err())
	}
	header := s.files.options.header()
	if options := &s.files.options; len(header) == 0 && options.Replace && old.Size()+spool.Size() == 0 {
		header = options.EmptyColumns
	}
	err := s.files.format.Merge(w, old, header, items)
	return errors.Join(err, failure)
}

// A sizeCounter encodes a batch's rows only to learn their size.
type sizeCounter struct {
	syntax syntax
	row    []byte
}

// measure returns what an item adds to the batch before compression, if that matters. The first item's size
// includes the file's head and foot.
func (s *series) measure(item []byte) int64 {
	text, isText := s.files.format.(textFormat)
	if s.files.options.BatchSize == 0 || !isText {
		return int64(len(item))
	}
	g, size := &s.sizeCounter, 0
	if g.syntax == nil {
		g.syntax = text.newSyntax()
		_, end, _ := text.inspect(noFile()) // Every format takes an empty file.
		size = len(end.mend)
	}
	var ok bool
	if g.row, ok = g.syntax.row(g.row[:0], item); !ok {
		t := g.syntax.(*table)
		had := len(t.columns.Names())
		t.grow(slices.Values([][]byte{item}))
		size += len(t.appendNames(nil, had)) + len(t.newline) + int(s.Items)*(len(t.columns.Names())-had)
		g.row, _ = t.row(g.row, item)
	}
	return int64(size + len(g.row))
}
