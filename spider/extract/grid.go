package extract

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxColspan = 1000 // as in the HTML standard

	// maxSpread bounds the places in a table beyond one for each cell that the page wrote.
	maxSpread = 2_000_000
)

var errSpread = errors.New("its spans and short rows spread it over 2,000,000 places more than it has cells")

// A gridRow has a cell for each column: the same one for all that it spans, and nil where there is none.
type gridRow struct {
	element *html.Node
	group   atom.Atom // thead, tbody or tfoot
	cells   []*html.Node
}

// A placement is the rows and columns that a cell covers, the ends excluded.
type placement struct {
	cell                     *html.Node
	top, bottom, left, right int
}

// layOut places a table's own cells, and not those of tables inside it, as the HTML standard does. Columns in which no
// cell starts are left out: colspan="100" is a common way to say "all".
func layOut(table *html.Node) ([]gridRow, error) {
	var rows []gridRow
	var placed []placement
	starts, spare := map[int]bool{}, maxSpread
	for _, group := range childrenOf(table, atom.Thead, atom.Tbody, atom.Tfoot) {
		elements := childrenOf(group, atom.Tr)
		end := len(rows) + len(elements)
		hanging := map[int]placement{} // cells that span rows, by their first column
		for _, tr := range elements {
			y, x := len(rows), 0
			rows = append(rows, gridRow{element: tr, group: group.DataAtom})
			for _, cell := range childrenOf(tr, atom.Td, atom.Th) {
				for hanging[x].bottom > y {
					if x, spare = hanging[x].right, spare-1; spare < 0 {
						return nil, errSpread
					}
				}
				p := placement{cell, y, end, x, x + max(span(cell, "colspan", maxColspan), 1)}
				if height := span(cell, "rowspan", end-y); height > 0 { // 0 is the rest of the group
					p.bottom = y + height
				}
				if p.bottom > y+1 {
					hanging[x] = p
				}
				placed, starts[x], x = append(placed, p), true, p.right
			}
		}
	}
	return rows, spread(rows, placed, slices.Sorted(maps.Keys(starts)))
}

// spread puts each cell in all its places.
func spread(rows []gridRow, placed []placement, starts []int) error {
	width, spare := len(starts), maxSpread+len(placed)
	if len(rows)*width > spare {
		return errSpread
	}
	for i := range rows {
		rows[i].cells = make([]*html.Node, width)
	}
	for _, p := range placed {
		left, _ := slices.BinarySearch(starts, p.left)
		right, _ := slices.BinarySearch(starts, p.right)
		if spare -= (p.bottom - p.top) * (right - left); spare < 0 {
			return errSpread
		}
		for _, row := range rows[p.top:p.bottom] {
			for x := left; x < right; x++ {
				row.cells[x] = p.cell
			}
		}
	}
	return nil
}

// span reads an attribute's leading digits, as a browser does. Without any, it is 1.
func span(cell *html.Node, name string, limit int) int {
	text := attribute(cell, name)
	if text = text[:countDigits(text)]; text == "" {
		return 1
	}
	n, _ := strconv.Atoi(text) // too large gives the largest int
	return min(n, limit)
}

func childrenOf(parent *html.Node, tags ...atom.Atom) (children []*html.Node) {
	for n := range parent.ChildNodes() {
		if slices.Contains(tags, n.DataAtom) {
			children = append(children, n)
		}
	}
	return children
}
