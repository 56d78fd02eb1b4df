package xlsx

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/record"
)

// A page is the items that go to one sheet.
type page struct {
	sheet
	columns     *record.Columns
	width, rows int
	hasEscapes  bool           // some text needs the shared strings
	formulas    []templateCell // of the tables' calculated columns
}

func newPage(s sheet, columns []string) *page {
	if len(s.header) > 0 {
		columns = s.header
	}
	return &page{sheet: s, columns: record.NewColumns(columns), width: len(columns)}
}

func (p *page) names() []string { return p.columns.Names()[:p.width] }

func paginate(first sheet, columns []string, items iter.Seq[[]byte]) []*page {
	pages := []*page{newPage(first, columns)}
	if len(first.lastFormulas) > 0 {
		pages[0].keepFormulas(items)
	}
	for item := range items {
		p := pages[len(pages)-1]
		if max(p.lastRow, 1)+p.rows == maxRows {
			p = newPage(blankSheet(), p.columns.Names())
			pages = append(pages, p)
		}
		if len(p.columns.Grow(item)) > maxColumns {
			p = newPage(blankSheet(), nil)
			p.columns.Grow(item)
			pages = append(pages, p)
		}
		p.width = len(p.columns.Names())
		p.hasEscapes = p.hasEscapes || hasEscape(item)
		p.rows++
	}
	return pages
}

// keepFormulas makes the items start below all formulas in the columns that they fill.
func (p *page) keepFormulas(items iter.Seq[[]byte]) {
	for item := range items {
		values, _ := p.columns.Row(item)
		for column, value := range values {
			if hasValue(value) {
				p.keepFormula(column)
			}
		}
	}
}

func hasValue(field record.Field) bool { return field.Kind != record.Null }

// rowsOf yields the values of each item, in the order of its page's columns.
func rowsOf(pages []*page, items iter.Seq[[]byte]) iter.Seq[[]record.Field] {
	return func(yield func([]record.Field) bool) {
		page, row := 0, 0
		for item := range items {
			for ; row == pages[page].rows; row = 0 {
				page++
			}
			row++
			if values, _ := pages[page].columns.Row(item); !yield(values) {
				return
			}
		}
	}
}

// edits returns the changes that put the page's new columns and its items into its sheet.
func (p *page) edits(next func() ([]byte, bool), shared *sharedStrings, dates *dates) []edit {
	edits := []edit{{span: p.dimension}} // It is optional, and would be out of date.
	if len(p.header) > 0 && p.width > len(p.header) {
		edits = append(edits, insert(p.afterHeader, string(appendNames(nil, p.names(), len(p.header), p.headerRow))))
	}
	return append(edits, edit{p.afterRows, func(w *bufio.Writer, old io.Reader) error {
		last := p.lastRow
		if len(p.header) == 0 {
			last, old = 1, strings.NewReader("")
			fmt.Fprintf(w, `%s<row r="1">%s</row>`, p.open, appendNames(nil, p.names(), 0, last)) // Flush has the error.
		}
		below := newTemplates(old, last)
		for i := range p.rows {
			item, _ := next()
			values, _ := p.columns.Row(item)
			row := below.take(last + 1 + i)
			if len(row.Cells) == 0 && p.width > 0 && !slices.ContainsFunc(values, hasValue) {
				values = []record.Field{{Kind: record.String, Raw: []byte(`""`)}} // or the next run would fill the row
			}
			row.forgetResults()
			row.addFormulas(p.formulas)
			dates.place(&row, values)
			if _, err := w.Write(row.appendRow(w.AvailableBuffer(), values, shared)); err != nil {
				return err
			}
		}
		for ; below.decoder != nil; below.advance() {
			_, _ = w.Write(below.next.appendRow(w.AvailableBuffer(), nil, nil))
		}
		_, _ = w.WriteString(p.close)
		return below.err
	}})
}
