package service

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"mime"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/placeholder"
	row "github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper/feed"
)

// plainFormat is the one that lines are kept in.
const plainFormat = "jsonl"

// formatNames returns the formats that lines can be had in.
func formatNames(more []feed.Format) []string {
	names := []string{"csv", "json", plainFormat, "tsv", "xml"}
	for _, format := range more {
		names = append(names, strings.TrimPrefix(format.Extension(), "."))
	}
	return names
}

// describe sets the headers for a format, or refuses it. With none, the lines are not a file to be saved.
func (d download) describe(header http.Header, format string) error {
	header.Set("X-Accel-Buffering", "no") // for nginx
	if format == "" {
		format = plainFormat
	} else if !d.knows(format) {
		return refuse(http.StatusBadRequest, "there is no format %q; this call gives %s, and text also with .gz or .zst",
			format, listed(formatNames(d.formats)))
	} else {
		name := placeholder.Value(d.name) + "-" + filepath.Base(d.lines.path) + "." + format
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	}
	header.Set("Content-Type", cmp.Or(map[string]string{
		".jsonl": "application/x-ndjson", ".json": "application/json", ".xml": "application/xml",
		".csv": "text/csv; charset=utf-8", ".tsv": "text/tab-separated-values; charset=utf-8",
		".xlsx":    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
		".parquet": "application/vnd.apache.parquet", ".gz": "application/gzip", ".zst": "application/zstd",
	}[path.Ext("."+format)], "application/octet-stream"))
	return nil
}

func (d download) knows(format string) bool {
	return slices.Contains(formatNames(d.formats), strings.TrimSuffix(strings.TrimSuffix(format, ".gz"), ".zst")) &&
		feed.Export(io.Discard, slices.Values([][]byte{}), feed.Options{Format: format, Formats: d.formats}) == nil
}

// export sends the lines that are committed by now, as one file, in flat memory.
func (d download) export(ctx context.Context, out *stream, chosen *selection, format string) error {
	_ = out.control.SetWriteDeadline(time.Time{}) // a format may read all lines before it writes one
	defer out.renew()
	count, _, _ := d.lines.watch()
	from, to := int64(0), count
	if len(chosen.search) == 0 { // the index finds them
		from, to, chosen.offset = min(chosen.offset, count), min(chosen.offset+chosen.limit, count), 0
	}
	if from < to {
		text, size, err := d.lines.section(from, to)
		if err != nil {
			return err
		}
		defer text.Close()
		start, err := text.Seek(0, io.SeekCurrent)
		if err != nil {
			return err
		}
		chosen.text = *io.NewSectionReader(text, start, size)
	}
	if len(chosen.search) > 0 {
		count = chosen.narrow(ctx)
	}
	setTotal(out.w, count)

	// Nothing more is written after an error in reading, so that the file does not look whole.
	buffer := bufio.NewWriterSize(writerFunc(func(data []byte) (int, error) {
		if chosen.err != nil {
			return 0, chosen.err
		}
		return out.Write(data)
	}), 64<<10)
	items := func(yield func([]byte) bool) {
		chosen.scan(ctx, func(line []byte, _ int64) bool { return yield(line) })
	}
	err := feed.Export(buffer, items, feed.Options{Format: cmp.Or(format, plainFormat), Formats: d.formats, Types: d.types})
	if err != nil && chosen.err == nil {
		return refuse(http.StatusUnprocessableEntity, "%w; ask for another format", err)
	}
	return cmp.Or(chosen.err, buffer.Flush())
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// A selection is the lines of a text that match a search, or a range of them.
type selection struct {
	text          io.SectionReader
	search        search
	offset, limit int64
	err           error // of the first scan that broke off
}

// scan calls found with each match in the text, and the place where its line begins.
func (s *selection) scan(ctx context.Context, found func(line []byte, at int64) bool) {
	lines := bufio.NewScanner(io.NewSectionReader(&s.text, 0, s.text.Size()))
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	var values []byte
	for at := int64(0); ctx.Err() == nil && lines.Scan(); at += int64(len(lines.Bytes())) + 1 {
		if len(s.search) > 0 {
			values = values[:0]
			for field := range row.Fields(lines.Bytes()) {
				values = append(field.AppendText(values), '\n')
			}
		}
		if s.search.isIn(values) && !found(lines.Bytes(), at) {
			return
		}
	}
	s.err = cmp.Or(s.err, lines.Err(), ctx.Err())
}

// narrow counts all matches, and cuts the text down to the part that has those in the range.
func (s *selection) narrow(ctx context.Context) (matches int64) {
	var start, end int64
	s.scan(ctx, func(line []byte, at int64) bool {
		if matches == s.offset {
			start, end = at, at
		}
		if matches++; matches > s.offset && matches <= s.offset+s.limit {
			end = at + int64(len(line)) + 1
		}
		return true
	})
	file, base, _ := s.text.Outer()
	s.text = *io.NewSectionReader(file, base+start, end-start)
	return matches
}
