package markdown

import "golang.org/x/net/html"

// formula writes an element of MathML on one line. Its text alone would mislead, as 12 does for a half.
func (w *writer) formula(n *html.Node) {
	switch n.Data {
	case "msup":
		w.scripts(n, supMark)
	case "msub":
		w.scripts(n, subMark)
	case "msubsup", "munderover":
		w.scripts(n, subMark, supMark)
	case "mfrac":
		open := "("
		for _, part := range operands(n) {
			w.text(open)
			w.formula(part)
			w.text(")")
			open = "/("
		}
	case "msqrt":
		w.text("√(")
		w.children(n)
		w.text(")")
	default:
		w.children(n)
	}
}

// scripts writes a base, and then each of its scripts with a mark.
func (w *writer) scripts(n *html.Node, marks ...mark) {
	for i, part := range operands(n) {
		if i == 0 || i > len(marks) {
			w.formula(part)
		} else {
			w.marked(part, marks[i-1], w.formula)
		}
	}
}

func operands(parent *html.Node) (parts []*html.Node) {
	for n := range parent.ChildNodes() {
		if n.Type == html.ElementNode {
			parts = append(parts, n)
		}
	}
	return parts
}
