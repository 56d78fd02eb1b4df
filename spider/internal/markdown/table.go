package markdown

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
)

// table writes one that only lays out the page, or that Markdown cannot hold, as the paragraphs in it.
func (w *writer) table(n *html.Node) {
	rows := w.appendRows(nil, n)
	if code := codeCells(rows); code != nil {
		w.codeBlock(code...)
		return
	}
	isWide := slices.ContainsFunc(rows, func(cells []*html.Node) bool { return len(cells) > 1 })
	hasHeader := len(rows) > 0 && (rows[0][len(rows[0])-1].DataAtom == atom.Th ||
		rows[0][0].Parent.Parent.DataAtom == atom.Thead)
	if !hasHeader && (!isWide || len(rows) == 1) || attr(n, "role") == "presentation" || holdsBlocks(n) {
		w.children(n)
		return
	}
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Caption && !w.omitted[child] {
			w.node(child)
		}
	}
	if text := w.grid(rows, hasHeader); text != "" {
		w.lines(text)
	}
}

// appendRows adds the cells of each row that has any.
func (w *writer) appendRows(rows [][]*html.Node, parent *html.Node) [][]*html.Node {
	var cells []*html.Node
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		switch n.DataAtom {
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr:
			if !w.omitted[n] {
				rows = w.appendRows(rows, n)
			}
		case atom.Td, atom.Th:
			cells = append(cells, n)
		}
	}
	if cells != nil {
		rows = append(rows, cells)
	}
	return rows
}

func holdsBlocks(table *html.Node) bool {
	for n := table.FirstChild; n != nil; n = dom.Following(n, table) {
		switch n.DataAtom {
		case atom.Table, atom.Pre, atom.Ul, atom.Ol, atom.Blockquote, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			return true
		}
	}
	return false
}

// grid returns the rows that are not empty. Empty cells stand for spans and fill out short rows, as long as there are
// spare ones: a page earns a few with each real cell, so that its Markdown stays in step with it.
func (w *writer) grid(rows [][]*html.Node, hasHeader bool) string {
	defer func(outer output) { w.output = outer }(w.output)
	w.output = output{within: inCell}
	type line struct{ end, width int }
	var lines []line
	var coveredTo []int // for each column, the first row that no cell from above reaches into
	widest := 0
	for r, cells := range rows {
		start, width, isEmpty := len(w.out), 0, true
		for _, n := range cells {
			for ; width < len(coveredTo) && coveredTo[width] > r; width++ {
				w.out = append(w.out, "|  "...)
			}
			w.out = append(w.out, "| "...)
			if w.lineStart, w.gap = len(w.out), none; !w.omitted[n] {
				w.children(n)
			}
			w.closeMarks(0, ' ')
			isEmpty = isEmpty && len(w.out) == w.lineStart
			across, down := span(n, "colspan"), min(span(n, "rowspan"), len(rows)-r)
			if w.spareCells += 4; across*down > 1 && across*down > min(w.spareCells, 1000) {
				across, down = 1, 1
			}
			w.spareCells -= across*down - 1
			w.out = append(w.out, " "+strings.Repeat("|  ", across-1)...)
			for range across {
				if width == len(coveredTo) {
					coveredTo = append(coveredTo, 0)
				}
				coveredTo[width], width = r+down, width+1
			}
		}
		if isEmpty {
			w.out, hasHeader = w.out[:start], hasHeader && r > 0
		} else {
			lines, widest = append(lines, line{len(w.out), width}), max(widest, width)
		}
	}
	if !hasHeader && lines != nil {
		lines = slices.Insert(lines, 0, line{})
	}
	var text strings.Builder
	text.Grow(len(w.out) + 2*len(lines) + 7*widest)
	start := 0
	for i, l := range lines {
		text.Write(w.out[start:l.end])
		if lacking := widest - l.width; i == 0 || lacking <= min(w.spareCells, 100) {
			w.spareCells -= lacking
			text.WriteString(strings.Repeat("|  ", lacking))
		}
		if text.WriteString("|\n"); i == 0 {
			text.WriteString(strings.Repeat("|---", widest) + "|\n")
		}
		start = l.end
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func span(cell *html.Node, name string) int {
	text := attr(cell, name)
	if text == "" {
		return 1
	}
	n, _ := strconv.Atoi(text)
	return min(max(n, 1), 10_000)
}
