package feed

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/slicer"
)

// CSV returns the rows below the header that has these columns. It may have others too, in any order, and titles
// above it. The separator is the one that gives that header: a comma, semicolon, tab or bar.
//
// A row with too many cells, an unclosed quote, a line of loose text, or text in an unnamed charset other than UTF-8
// is an error that names its line. A row of totals or units is a row like any other.
func CSV(res *spider.Response, column string, more ...string) iter.Seq2[Row, error] {
	return Table{Columns: append([]string{column}, more...)}.Rows(res)
}

// A Table describes a feed for which [CSV] is not enough.
type Table struct {
	// Columns are looked for in the header, whatever their letter case, spaces, hyphens and underscores.
	Columns []string
	// NoHeader says that the feed has only rows. Columns then names all their cells, in order.
	NoHeader  bool
	Separator rune   // found from the header if zero; without a header, a comma
	Charset   string // such as windows-1252, for a feed that is not in UTF-8 and does not say so
}

// A Row is one record of a table.
type Row struct {
	Line int // where it starts, from 1

	header *header
	cells  []string
}

// Get returns a cell without the white space around it, or "" if the row or the table has no such column.
func (r Row) Get(column string) string {
	if r.header == nil {
		return ""
	}
	i, found := r.header.index[column]
	if !found {
		i, found = r.header.index[slicer.ColumnKey(column)]
	}
	if !found || i >= len(r.cells) {
		return ""
	}
	return r.cells[i]
}

// Map returns all cells, by their columns' names as the header writes them.
func (r Row) Map() map[string]string {
	cells := map[string]string{}
	if r.header != nil {
		for _, name := range r.header.names {
			cells[name] = r.Get(name)
		}
	}
	return cells
}

type header struct {
	cells     []string       // as they are written
	names     []string       // each different
	index     map[string]int // by name, by key and by the spelling in Table.Columns
	separator rune
}

// newHeader names a column that has no name, or that of an earlier one, after its place.
func (t Table) newHeader(cells []string, separator rune) *header {
	h := &header{cells: cells, names: slices.Clone(cells), index: map[string]int{}, separator: separator}
	for i, name := range cells {
		if _, taken := h.index[name]; taken || name == "" {
			h.names[i] = fmt.Sprintf("%s#%d", name, i+1)
		}
		h.index[h.names[i]] = i
	}
	alias := func(name string, i int) {
		if _, taken := h.index[name]; !taken {
			h.index[name] = i
		}
	}
	for i, name := range h.names {
		alias(slicer.ColumnKey(name), i)
	}
	for _, column := range t.Columns {
		alias(column, h.index[slicer.ColumnKey(column)])
	}
	return h
}

// Rows returns the rows. Empty ones, and repeats of the header, are left out.
func (t Table) Rows(res *spider.Response) iter.Seq2[Row, error] {
	return records(res, t.Charset, func(text *bufio.Reader, yield func(Row, error) bool) error {
		markup, lines := slicer.IsMarkup(text), slicer.NewTable(text)
		h, err := t.readHeader(lines)
		if err != nil && markup {
			return errors.New("it is HTML or XML, not a table")
		} else if err != nil {
			return err
		}
		for lines.Next() {
			cells, err := h.readRow(lines)
			if err != nil {
				err = fmt.Errorf("line %d: %w", lines.Line, err)
			} else if len(cells) == 0 || slices.Equal(cells, h.cells) {
				continue
			}
			if !yield(Row{Line: lines.Line, header: h, cells: cells}, err) {
				return nil
			}
		}
		return lines.Err()
	})
}

func (h *header) readRow(lines *slicer.Table) ([]string, error) {
	cells, err := lines.Row(h.separator, len(h.names))
	switch {
	case err != nil:
		return nil, err
	case len(cells) == 1 && len(h.names) > 1 && lines.Width == 1:
		return nil, fmt.Errorf("one cell under %d columns; %.80q is no row of this table", len(h.names), cells[0])
	case !lines.IsUTF8():
		return nil, errCharset
	}
	return cells, nil
}

var errCharset = errors.New("the text is not UTF-8; name its charset in feed.Table, such as windows-1252")

func (t Table) readHeader(lines *slicer.Table) (*header, error) {
	if len(t.Columns) == 0 {
		return nil, errors.New("feed.Table has no Columns; name at least one")
	}
	if t.NoHeader {
		return t.newHeader(t.Columns, cmp.Or(t.Separator, ',')), nil
	}
	separators := slicer.Separators
	if t.Separator != 0 {
		separators = string(t.Separator)
	}
	first := ""
	for titles := 0; titles <= slicer.MaxTitleLines && lines.Next(); titles++ {
		if separator, names := lines.Split(separators, t.isHeader); names != nil {
			if !lines.IsUTF8() {
				return nil, fmt.Errorf("line %d: %w", lines.Line, errCharset)
			}
			return t.newHeader(names, separator), nil
		}
		first = cmp.Or(first, lines.Text)
	}
	missing := fmt.Errorf("no header has the columns %s; the text starts with %.200q",
		strings.Join(t.Columns, ", "), first)
	return nil, cmp.Or(lines.Err(), missing)
}

func (t Table) isHeader(cells []string) bool {
	for _, column := range t.Columns {
		key := slicer.ColumnKey(column)
		if !slices.ContainsFunc(cells, func(cell string) bool { return slicer.ColumnKey(cell) == key }) {
			return false
		}
	}
	return true
}
