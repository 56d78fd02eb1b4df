// Package xlsx is the feed format for Excel workbooks.
//
// Rows are spliced into a sheet as its XML streams by, and every other part is copied. So memory stays flat, and a
// workbook keeps the sheets, styles and formulas that a person has added.
package xlsx

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/klauspost/compress/zip"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

// Excel's limits.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
	maxText    = 1<<15 - 1 // in UTF-16 units
	maxDigits  = 15
	maxName    = 255 // of a table's column
)

// Format writes a header and a row for each item to the sheet "items", or to the first if there is none of that name.
// When a sheet is full, it goes on in "items 2".
//
// Items go after the last row that has a value, or a formula in a column that they fill. An Excel table grows with
// them. A workbook is refused if it has a password, or a table that has a total row or does not start at the header.
// A control character is stored as Excel spells it, _x0001_, which openpyxl leaves as it is.
type Format struct{ types scraper.FieldTypes }

// WithTypes returns the format that writes date cells for the fields of that type.
func (Format) WithTypes(types scraper.FieldTypes) feed.Format { return Format{types} }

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
func (f Format) Merge(w io.Writer, old *io.SectionReader, columns []string, items iter.Seq[[]byte]) error {
	book, err := openBook(old)
	if err != nil {
		return err
	}
	next, stop := iter.Pull(items)
	defer stop()
	edits, err := book.edits(paginate(book.sheet, columns, items), items, next, f.types)
	if err != nil {
		return err
	}
	out := zip.NewWriter(w)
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
	for _, part := range book.added {
		if err := writePart(out, part.name, opener(part.content), edits[part.name]); err != nil {
			return err
		}
	}
	return out.Close()
}

// edits returns all changes to the workbook, by part. The sheets take their items from next, in order.
func (b *book) edits(
	pages []*page, items iter.Seq[[]byte], next func() ([]byte, bool), types scraper.FieldTypes,
) (map[string][]edit, error) {
	var shared *sharedStrings
	if slices.ContainsFunc(pages, func(p *page) bool { return p.hasEscapes }) {
		var err error
		if shared, err = b.sharedStrings(); err != nil {
			return nil, err
		}
	}
	for _, p := range pages[1:] {
		p.part = b.addSheet()
	}
	dates, styles, err := b.dateStyles(types)
	if err != nil {
		return nil, err
	}
	edits, err := b.listAdded()
	if err != nil {
		return nil, err
	}
	edits[b.stylesPart] = styles
	first := pages[0]
	for _, t := range b.tables {
		first.formulas = append(first.formulas, t.formulas()...)
		if first.rows > 0 {
			edits[t.part] = []edit{t.grow(first.lastRow+first.rows, len(first.header), first.names())}
		}
	}
	for _, p := range pages {
		edits[p.part] = p.edits(next, shared, dates)
	}
	if shared != nil {
		edits[b.stringsPart] = shared.edits(rowsOf(pages, items))
	}
	recalculation, err := b.recalculation()
	edits[bookPart] = append(edits[bookPart], recalculation...)
	return edits, err
}
