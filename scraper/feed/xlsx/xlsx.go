// Package xlsx is the feed format for Excel workbooks.
//
// Rows are spliced into a sheet as its XML streams by, and every other part is copied. So memory stays flat, and a
// workbook keeps the sheets, styles and formulas that a person has added.
package xlsx

import (
	"bufio"
	"fmt"
	"io"
	"iter"

	"github.com/klauspost/compress/zip"

	"github.com/trawl/trawl/internal/record"
)

// Excel's limits.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
	maxText    = 1<<15 - 1 // in UTF-16 units
	maxDigits  = 15
)

// Format writes a header and a row for each item to the sheet "items", or to the first if there is none of that name.
// When a sheet is full, it goes on in "items 2".
type Format struct{}

// Extension returns "xlsx".
func (Format) Extension() string { return "xlsx" }

// Inspect returns the header of the sheet that items would be added to.
func (Format) Inspect(file *io.SectionReader) ([]string, error) {
	book, err := openBook(file)
	if err != nil {
		return nil, err
	}
	return book.sheet.header, record.CheckHeader(book.sheet.header)
}

// Accept refuses an item that Excel would cut short.
func (Format) Accept(item []byte) error {
	if len(item) <= maxText {
		return nil
	}
	fields := 0
	for field := range record.Fields(item) {
		if fields++; fields > maxColumns {
			return fmt.Errorf("an item has more fields than a sheet's %d columns", maxColumns)
		}
		if max(textLen(field.Bytes()), textLen(field.Name)) > maxText {
			return fmt.Errorf("the field %.40q is longer than a cell's %d characters; use CSV or JSON for it",
				field.Name, maxText)
		}
	}
	return nil
}

// Merge writes old with the items added.
func (Format) Merge(w io.Writer, old *io.SectionReader, columns []string, items iter.Seq[[]byte]) error {
	book, err := openBook(old)
	if err != nil {
		return err
	}
	pages := paginate(book.sheet, columns, items)
	next, stop := iter.Pull(items)
	defer stop()
	out := zip.NewWriter(w)
	edits, err := book.addSheets(len(pages) - 1)
	if err != nil {
		return err
	}
	recalculation, err := book.recalculation()
	if err != nil {
		return err
	}
	edits[bookPart] = append(edits[bookPart], recalculation...)
	edits[book.sheet.part] = pages[0].edits(next)
	for _, part := range book.zip.File {
		if edits[part.Name] == nil {
			err = out.Copy(part)
		} else {
			err = writePart(out, part.Name, part.Open, edits[part.Name])
		}
		if err != nil {
			return err
		}
	}
	for i, page := range pages[1:] {
		if err := writePart(out, book.added[i], opener(sheetContent), page.edits(next)); err != nil {
			return err
		}
	}
	return out.Close()
}

// A page is the items that go to one sheet.
type page struct {
	sheet
	columns     *record.Columns
	width, rows int
}

func newPage(s sheet, columns []string) *page {
	if len(s.header) > 0 {
		columns = s.header
	}
	return &page{sheet: s, columns: record.NewColumns(columns), width: len(columns)}
}

func paginate(first sheet, columns []string, items iter.Seq[[]byte]) []*page {
	pages := []*page{newPage(first, columns)}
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
		p.rows++
	}
	return pages
}

// edits returns the changes that put the page's new columns and its items into its sheet.
func (p *page) edits(next func() ([]byte, bool)) []edit {
	names := p.columns.Names()[:p.width]
	edits := []edit{{span: p.dimension}} // It is optional, and would be out of date.
	if len(p.header) > 0 && p.width > len(p.header) {
		edits = append(edits, insert(p.afterHeader, string(appendNames(nil, names, len(p.header), p.headerRow))))
	}
	return append(edits, edit{p.afterRows, func(w *bufio.Writer) {
		row, number := []byte(p.open), p.lastRow
		if len(p.header) == 0 {
			number++
			row = append(appendNames(appendRowStart(row, number), names, 0, number), "</row>"...)
		}
		for range p.rows {
			item, _ := next()
			cells, _ := p.columns.Row(item)
			number++
			if _, err := w.Write(appendRow(row, cells, number)); err != nil {
				return
			}
			row = w.AvailableBuffer()
		}
		_, _ = w.Write(append(row, p.close...)) // Flush has the error.
	}})
}
