package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/record"
)

// A template is a row below the data, which has only styles and formulas. An item is written into it.
type template struct {
	Number     int            `xml:"r,attr"`
	Spans      string         `xml:"spans,attr"` // an optional hint, which new cells would outdate
	Attributes []xml.Attr     `xml:",any,attr"`
	Cells      []templateCell `xml:"c"`
}

type templateCell struct {
	Reference  string     `xml:"r,attr"`
	Style      int        `xml:"s,attr"`
	Attributes []xml.Attr `xml:",any,attr"`
	Content    []byte     `xml:",innerxml"`

	column int
}

// templates reads the rows that follow the data, one at a time.
type templates struct {
	decoder *xml.Decoder // nil after the last
	next    template
	err     error
}

func newTemplates(rows io.Reader, lastRow int) *templates {
	t := &templates{decoder: xml.NewDecoder(rows), next: template{Number: lastRow}}
	t.advance()
	return t
}

func (t *templates) advance() {
	t.next = template{Number: t.next.Number + 1}
	if err := t.decoder.Decode(&t.next); err != nil {
		if t.decoder = nil; !errors.Is(err, io.EOF) {
			t.err = err
		}
	}
	column := -1
	for i, cell := range t.next.Cells {
		column = max(column+1, columnOf(cell.Reference))
		t.next.Cells[i].column = column
	}
}

// take returns the row of that number, which is blank if the sheet does not have it.
func (t *templates) take(number int) template {
	if t.decoder == nil || t.next.Number > number {
		return template{Number: number}
	}
	defer t.advance()
	return t.next
}

// appendRow writes the values into the row. Its other cells stay.
func (row *template) appendRow(dst []byte, values []record.Field, shared *sharedStrings) []byte {
	dst = strconv.AppendInt(append(dst, `<row r="`...), int64(row.Number), 10)
	dst = append(appendAttributes(append(dst, '"'), row.Attributes), '>')
	old := row.Cells
	for column := range values {
		var cell *templateCell
		if len(old) > 0 && old[0].column == column {
			cell, old = &old[0], old[1:]
		}
		switch {
		case values[column].Kind != record.Null:
			if dst = appendCellStart(dst, column, row.Number); cell != nil {
				dst = cell.appendStyle(dst)
			}
			dst = appendValue(dst, &values[column], shared)
		case cell != nil:
			dst = cell.appendCell(dst, row.Number)
		}
	}
	for _, cell := range old {
		dst = cell.appendCell(dst, row.Number)
	}
	return append(dst, "</row>"...)
}

var result = regexp.MustCompile(`(?s)<v[ >].*</v>`)

// forgetResults drops what the row's formulas gave while it was empty. A program that does not calculate would show it.
func (row *template) forgetResults() {
	for i, cell := range row.Cells {
		row.Cells[i].Content = result.ReplaceAll(cell.Content, nil)
	}
}

// addFormulas puts each formula in its cell, unless that has one.
func (row *template) addFormulas(formulas []templateCell) {
	for _, formula := range formulas {
		if cell := row.cellAt(formula.column); cell.Reference == "" && cell.Style == 0 && len(cell.Content) == 0 {
			*cell = formula
		} else if len(cell.Content) == 0 {
			cell.Content = formula.Content
		}
	}
}

// cellAt adds the cell if the row lacks it.
func (row *template) cellAt(column int) *templateCell {
	i, found := slices.BinarySearchFunc(row.Cells, column, func(cell templateCell, column int) int { return cell.column - column })
	if !found {
		row.Cells = slices.Insert(row.Cells, i, templateCell{column: column})
	}
	return &row.Cells[i]
}

func (c *templateCell) appendStyle(dst []byte) []byte {
	if c.Style == 0 {
		return dst
	}
	return append(strconv.AppendInt(append(dst, ` s="`...), int64(c.Style), 10), '"')
}

func (c *templateCell) appendCell(dst []byte, row int) []byte {
	dst = appendAttributes(c.appendStyle(appendCellStart(dst, c.column, row)), c.Attributes)
	return append(append(append(dst, '>'), c.Content...), "</c>"...)
}

// appendAttributes relies on the decoder to leave a prefix as it is when it has not seen it declared.
func appendAttributes(dst []byte, attributes []xml.Attr) []byte {
	for _, a := range attributes {
		if strings.Contains(a.Name.Space, ":") { // declared on the row itself, and turned into its URL
			continue
		}
		if dst = append(dst, ' '); a.Name.Space != "" {
			dst = append(append(dst, a.Name.Space...), ':')
		}
		dst = append(dst, a.Name.Local+`="`+escaped(a.Value)+`"`...)
	}
	return dst
}

func escaped(text string) string {
	var out bytes.Buffer
	xml.Escape(&out, []byte(text))
	return out.String()
}
