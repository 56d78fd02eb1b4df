package extract

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/page"
)

// A Table is an HTML table with its spans undone: every row has a cell for every column.
type Table struct {
	Caption string   // the <caption>, and title rows above the header
	Columns []string // no two alike; a column without a name has its number, from 1
	Rows    []Row
	Footer  []Row    // the rows of <tfoot>, such as totals
	Notes   []string // rows below the header that are one cell across all columns
}

// A Row is one record of a [Table].
type Row struct {
	Cells   []spider.Selection // the zero Selection where the row is short
	Section string             // the nearest of the table's Notes above the row

	element spider.Selection
}

// Records returns the text of each row by column name.
func (t *Table) Records() []map[string]string {
	records := make([]map[string]string, len(t.Rows))
	for i, row := range t.Rows {
		records[i] = make(map[string]string, len(t.Columns))
		for x, cell := range row.Cells {
			switch name := t.Columns[x]; { // a cell that spans is read once
			case x > 0 && cell == row.Cells[x-1]:
				records[i][name] = records[i][t.Columns[x-1]]
			case i > 0 && x < len(t.Rows[i-1].Cells) && cell == t.Rows[i-1].Cells[x]:
				records[i][name] = records[i-1][name]
			default:
				records[i][name] = cell.String()
			}
		}
	}
	return records
}

// ReadTable reads the first match of a selector, or the first table inside it.
//
// The header is the rows of <thead>, or else the leading rows of <th> or of bold cells. Several are joined, as in
// "Price Net". Blank rows and repeats of the header are left out. Two columns with a <th> at the start of each row
// and no header are names and values, and give one row.
//
// A table is refused if its spans and short rows make 2,000,000 more places than it has cells.
func ReadTable(source Source, selector string, options ...Option) (*Table, error) {
	element, _ := source.Find(selector).First()
	if n := element.Node(); n == nil || n.DataAtom != atom.Table {
		element, _ = element.CSS("table").First()
	}
	var rows []gridRow
	err := ErrMissing
	if element.Node() != nil {
		rows, err = layOut(element.Node(), page.Selection(element).Page().Keep)
	}
	if err != nil {
		return nil, fmt.Errorf("extract table %q from %s: %w", selector, weburl.Redact(selectionOf(source).URL()), err)
	}
	return tableReader{element}.read(rows, optionsOf(options).headerRows), nil
}

type tableReader struct{ element spider.Selection }

func (r tableReader) read(rows []gridRow, headerRows int) *Table {
	var titles []string
	for _, caption := range appendChildren(nil, r.element.Node(), atom.Caption) {
		titles = append(titles, r.element.At(caption).String())
	}
	rows = slices.DeleteFunc(rows, func(row gridRow) bool { return !slices.ContainsFunc(row.cells, r.hasContent) })
	slices.SortStableFunc(rows, func(a, b gridRow) int { return rank(a.group) - rank(b.group) })
	for len(rows) > 1 && r.isTitle(rows[0], rows[1]) {
		titles, rows = append(titles, r.text(rows[0].cells[0])), rows[1:]
	}
	t := &Table{Caption: strings.Join(titles, " ")}
	if len(rows) == 0 {
		return t
	}
	if headerRows < 0 {
		if headerRows = r.countHeader(rows); headerRows == 0 && isList(rows) {
			rows, headerRows = r.transpose(rows), 1
		}
	}
	header := rows[:min(headerRows, len(rows))]
	t.Columns = r.names(header, len(rows[0].cells))
	t.Rows = make([]Row, 0, len(rows)-len(header))
	section := ""
	for _, row := range rows[len(header):] {
		switch {
		case spansAll(row):
			section = r.text(row.cells[0])
			t.Notes = append(t.Notes, section)
		case r.repeats(row, header):
		case row.group == atom.Tfoot:
			t.Footer = append(t.Footer, r.row(row, ""))
		default:
			t.Rows = append(t.Rows, r.row(row, section))
		}
	}
	return t
}

func rank(group atom.Atom) int {
	return slices.Index([]atom.Atom{atom.Thead, atom.Tbody, atom.Tfoot}, group)
}

func (r tableReader) text(c *gridCell) string {
	if c == nil {
		return ""
	}
	if !c.read {
		c.text, c.read = r.element.At(c.Node).String(), true
	}
	return c.text
}

func (r tableReader) hasContent(c *gridCell) bool {
	return r.text(c) != "" || c != nil && c.FirstChild != nil && r.element.At(c.Node).Has("img, a, input, svg")
}

func isHead(c *gridCell) bool { return c != nil && c.DataAtom == atom.Th }

func spansAll(row gridRow) bool {
	return len(row.cells) > 1 && row.cells[0] != nil && row.cells[0] == row.cells[len(row.cells)-1]
}

// isTitle reports whether a row at the top is one cell across the table, or has only its first cell and a header below.
func (r tableReader) isTitle(row, next gridRow) bool {
	alone := !slices.ContainsFunc(row.cells, func(c *gridCell) bool { return c != row.cells[0] && r.text(c) != "" })
	return spansAll(row) ||
		alone && len(row.cells) > 1 && row.cells[0] != next.cells[0] && r.looksLikeHeader(next, true)
}

func (r tableReader) countHeader(rows []gridRow) int {
	n := 0
	for n < len(rows) && rows[n].group == atom.Thead {
		n++
	}
	if n > 0 {
		return n
	}
	for n < len(rows) && !spansAll(rows[n]) && r.looksLikeHeader(rows[n], n == 0) {
		n++
	}
	if n == len(rows) { // <th> is used for its looks
		return 1
	}
	return n
}

// looksLikeHeader reports whether a row's text is all in <th> or, for a first row, in bold. A row that only has a <th>
// at its start is a record with blank values.
func (r tableReader) looksLikeHeader(row gridRow, first bool) bool {
	hasMore := len(row.cells) == 1
	for x, cell := range row.cells {
		text := r.text(cell)
		if text != "" && !isHead(cell) && (!first || r.element.At(cell.Node).Text("b, strong") != text) {
			return false
		}
		hasMore = hasMore || x > 0 && (text != "" || isHead(cell))
	}
	return hasMore
}

func (r tableReader) repeats(row gridRow, header []gridRow) bool {
	if len(row.cells) == 1 && !isHead(row.cells[0]) { // a lone value may well equal its column's name
		return false
	}
	return slices.ContainsFunc(header[:min(len(header), 8)], func(head gridRow) bool {
		return slices.EqualFunc(row.cells, head.cells, func(a, b *gridCell) bool { return r.text(a) == r.text(b) })
	})
}

// isList reports whether a table is names with their values, one pair a row.
func isList(rows []gridRow) bool {
	return !spansAll(rows[0]) && !slices.ContainsFunc(rows, func(row gridRow) bool {
		return len(row.cells) != 2 || !spansAll(row) && !isHead(row.cells[0])
	})
}

// transpose turns a list into a header and one row, which its headings follow.
func (r tableReader) transpose(list []gridRow) []gridRow {
	rows := []gridRow{{}, {element: r.element.Node()}}
	for _, row := range list {
		if spansAll(row) {
			rows = append(rows, row)
		} else {
			rows[0].cells, rows[1].cells = append(rows[0].cells, row.cells[0]), append(rows[1].cells, row.cells[1])
		}
	}
	return rows
}

// names returns the columns' names. One that was taken, in any letter case, gets a number after it.
func (r tableReader) names(header []gridRow, width int) []string {
	names, uses := make([]string, width), make(map[string]int, width)
	for x := range names {
		var parts []string
		for _, row := range header {
			if text := r.text(row.cells[x]); text != "" {
				parts = append(parts, text)
			}
		}
		base := cmp.Or(strings.Join(slices.Compact(parts), " "), strconv.Itoa(x+1))
		key, number := strings.ToLower(base), ""
		for uses[key+number] > 0 {
			uses[key]++
			number = " " + strconv.Itoa(uses[key])
		}
		names[x], uses[key+number] = base+number, 1
	}
	return names
}

func (r tableReader) row(from gridRow, section string) Row {
	row := Row{Cells: make([]spider.Selection, len(from.cells)), Section: section, element: r.element.At(from.element)}
	for x, cell := range from.cells {
		if cell != nil {
			row.Cells[x] = r.element.At(cell.Node)
		}
	}
	return row
}
