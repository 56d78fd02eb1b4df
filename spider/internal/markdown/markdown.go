// Package markdown writes a page's tree as CommonMark with GitHub's tables, in one pass and without copying it. Links
// are absolute, and the page's text stays text: what Markdown would read as markup is escaped.
package markdown

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// MaxLength bounds the Markdown of a page, which links can make far longer than the page.
const MaxLength = 32 << 20

// ErrTooLong is the error of Markdown over [MaxLength].
var ErrTooLong = fmt.Errorf("write Markdown: it would be over %d MiB", MaxLength>>20)

// maxIndent bounds how deep lists and quotes nest, as every line repeats their prefixes.
const maxIndent = 12

// Of returns all of a selection as Markdown. A value, such as a string from JSON, is read as HTML.
func Of(s page.Selection) (string, error) {
	if !s.Exists() {
		return "", nil
	}
	return Write(s.Page(), nil, []*html.Node{Tree(s)}, nil)
}

// Tree returns a selection's element, or else its value parsed as HTML.
func Tree(s page.Selection) *html.Node { return s.First("xpath:.").Node() }

// Write returns some nodes of a page as Markdown, one after another, without the omitted nodes inside them. The
// headline, if there is one, comes first as a heading of the top level.
func Write(p *page.Page, headline *html.Node, roots []*html.Node, omitted map[*html.Node]bool) (string, error) {
	w := writer{page: p, watch: p.Watch(), omitted: omitted, list: new(list), spareCells: 20_000}
	if headline != nil {
		w.heading(headline, 1)
	}
	for _, root := range roots {
		w.separate(paragraph)
		w.node(root)
	}
	if w.closeMarks(0, ' '); w.isTooLong() {
		return "", ErrTooLong
	}
	return string(w.out), nil
}

type writer struct {
	output
	page    *page.Page
	watch   *unwind.Watch
	omitted map[*html.Node]bool

	list       *list
	linked     int // bytes of URLs, also of those that were not written
	spareCells int // how many more empty cells may fill out tables
}

func (w *writer) isTooLong() bool { return max(len(w.out), w.linked) > MaxLength }

type list struct {
	ordered bool
	next    int
	end     int // the length of the output at which an item needs no blank line before it
}

// IsUnwritten reports whether an element never gives any Markdown: code, a control, or what repeats its neighbour.
func IsUnwritten(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Svg, atom.Select, atom.Datalist, atom.Textarea, atom.Video, atom.Audio, atom.Canvas,
		atom.Annotation, atom.Rp:
		return true
	case atom.A:
		return isPermalink(n)
	case atom.Span: // a sort key, or a formula drawn a second time
		before := n.PrevSibling
		return dom.IsHidden(n) || before != nil && before.FirstChild != nil && before.FirstChild.DataAtom == atom.Math &&
			attr(n, "aria-hidden") == "true"
	}
	return dom.IsUnseen(n)
}

// HeadingLevel returns 1 to 6 for a heading, and otherwise 0.
func HeadingLevel(n *html.Node) int {
	return 1 + slices.Index([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}

func (w *writer) children(parent *html.Node) {
	for n := parent.FirstChild; n != nil && !w.isTooLong(); n = n.NextSibling {
		if !w.omitted[n] && !IsUnwritten(n) {
			w.node(n)
		} else if dom.IsBlock(n) {
			w.separate(paragraph)
		}
	}
}

func (w *writer) node(n *html.Node) {
	if w.watch.Check(); n.Type == html.TextNode {
		w.text(n.Data)
		return
	}
	if n.Namespace == "math" {
		w.formula(n)
		return
	}
	switch n.DataAtom {
	case atom.Br:
		w.lineBreak()
	case atom.A:
		w.link(n)
	case atom.Img:
		w.image(n)
	case atom.B, atom.Strong:
		w.marked(n, mark{"**", "**"}, w.children)
	case atom.I, atom.Em:
		w.marked(n, mark{"*", "*"}, w.children)
	case atom.Del, atom.S, atom.Strike:
		w.marked(n, strikeMark, w.children)
	case atom.Sup:
		w.marked(n, supMark, w.children)
	case atom.Sub:
		w.marked(n, subMark, w.children)
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		was := w.inCode
		w.inCode = true
		w.children(n)
		w.inCode = was
	default:
		if !dom.IsBlock(n) {
			if n.PrevSibling != nil && n.PrevSibling.Type == html.ElementNode && len(n.Attr) > 0 {
				w.separate(seam)
			}
			w.children(n)
			return
		}
		w.separate(paragraph)
		if w.within == inBody {
			w.block(n)
		} else {
			w.children(n)
		}
		w.separate(paragraph)
	}
}

func (w *writer) block(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.heading(n, HeadingLevel(n))
	case atom.Pre, atom.Listing, atom.Xmp:
		w.codeBlock(n)
	case atom.Table:
		w.table(n)
	case atom.Blockquote:
		w.contained(n, "> ", "> ")
	case atom.Ul, atom.Ol, atom.Menu:
		outer := w.list
		w.list = &list{ordered: n.DataAtom == atom.Ol, next: 1, end: -1}
		if start, err := strconv.Atoi(attr(n, "start")); err == nil && start >= 0 && start < 1e8 {
			w.list.next = start
		}
		// A list may follow its item's text with no blank line, unless it starts with another number than 1.
		if n.Parent != nil && n.Parent.DataAtom == atom.Li && w.list.next == 1 && w.started == len(w.containers) {
			w.list.end = len(w.out)
		}
		w.children(n)
		w.list = outer
	case atom.Li:
		w.item(n)
	case atom.Hr:
		if len(w.out) > 0 && len(w.containers) == 0 && w.omitted == nil {
			w.lines("* * *")
		}
	default:
		w.children(n)
	}
}

func (w *writer) heading(n *html.Node, level int) {
	w.within = inHeading
	w.contained(n, strings.Repeat("#", level)+" ", "")
	w.within = inBody
}

func (w *writer) item(n *html.Node) {
	l, marker, start := w.list, "- ", len(w.out)
	if l.ordered {
		marker = strconv.Itoa(l.next) + ". "
	}
	w.tight = w.tight || l.end == start
	if w.contained(n, marker, strings.Repeat(" ", len(marker))); len(w.out) > start {
		l.next, l.end = l.next+1, len(w.out)
	}
	w.tight = false
}

// contained writes what is in n with a marker before its first line, and an indent before the others.
func (w *writer) contained(n *html.Node, marker, indent string) {
	if len(w.containers) >= maxIndent && indent != "" {
		w.tight = false
		w.children(n)
		return
	}
	w.containers = append(w.containers, container{marker, indent})
	w.children(n)
	w.containers = w.containers[:len(w.containers)-1]
	w.started = min(w.started, len(w.containers))
}

// marked writes what is in n between the two ends of a mark, unless it is inside one of that kind.
func (w *writer) marked(n *html.Node, m mark, write func(*html.Node)) {
	if w.inCode && m.open != "[" || slices.ContainsFunc(w.wanted, func(outer mark) bool { return outer.open == m.open }) {
		write(n)
		return
	}
	w.wanted = append(w.wanted, m)
	write(n)
	w.wanted = w.wanted[:len(w.wanted)-1]
}

func attr(n *html.Node, name string) string {
	value, _ := dom.Attr(n, name)
	return value
}
