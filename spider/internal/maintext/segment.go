package maintext

import (
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/markdown"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A Page is a tree cut into blocks.
type Page struct {
	Blocks   []Block
	Kind     Vector    // how likely it is of each, set by [Page.Classify]
	elements []element // those with text or images, each after its parent; the first is the root
	leaves   []leaf
	watch    *unwind.Watch

	claims
	headline int32 // a block, or -1
	survey
}

// A Block is a run of text that a browser sets apart: a paragraph, a heading, an item, a row or some code.
type Block struct {
	Text string // with single spaces
	Kept bool   // set by [Page.Choose]

	holder int32 // the innermost element with all the text
	tag    atom.Atom
	level  int8 // of a heading
	sums
	bold, italic, inPage float32 // bytes of the text; the last in links to this page
	words                float32 // the lexicon's rating
	topic                float32 // and that of a heading, for what is under it
	under                int32   // the heading above it, or -1
	echoed               float32 // bytes of sentences that came before in other markup
	chance               float32
	group                int32 // blocks with the same tags and classes around them
	earlier, copies      int32 // blocks with the same text
}

// sums are what adds up over blocks.
type sums struct {
	size, linked, prose     float32 // bytes of text: all, in links, and in sentences outside links
	links, headings, prices float32
	onTopic                 float32 // bytes of text, by the share of its long words that are in the title or the summary
}

func (s *sums) add(o sums) {
	*s = sums{
		s.size + o.size, s.linked + o.linked, s.prose + o.prose,
		s.links + o.links, s.headings + o.headings, s.prices + o.prices, s.onTopic + o.onTopic,
	}
}

type element struct {
	node       *html.Node
	parent     int32
	wider      int32 // the nearest ancestor that has more blocks
	first, end int32 // its blocks
	depth      int32
	alike      int32 // how many children of its parent have its tag and classes
	within     role
	path       uint64 // a hash of the tags and first classes down to it
	sums
	images float32

	names, worst, best float32 // the lexicon's rating of the path to it, and of single elements on that
	words              float32 // the sum of its blocks' ratings, by size
	likely             float32 // bytes of text, by the chance that the lexicon alone gives them
}

// A leaf is a text node or an image.
type leaf struct {
	node          *html.Node
	parent, block int32 // for an image with no text beside it, the block is -1
}

// A role is what the markup says of an element and all in it.
type role uint32

const (
	inNav role = 1 << iota
	inHeader
	inFooter
	inAside
	inMain
	inArticle
	inBody // of an article, by microdata
	inForm
	inControl
	inDialog
	inFigure
	inQuote
	inTable
	inList
	inDetails
	inNoscript
	inHidden
	inUnspoken
	inCode
	inLink
	inPageLink
	inBold
	inItalic
	roles = iota
)

var (
	tagRoles = map[atom.Atom]role{
		atom.Nav: inNav, atom.Header: inHeader, atom.Footer: inFooter, atom.Aside: inAside, atom.Main: inMain,
		atom.Article: inArticle, atom.Form: inForm, atom.Button: inControl, atom.Label: inControl, atom.Dialog: inDialog,
		atom.Figure: inFigure, atom.Blockquote: inQuote, atom.Table: inTable, atom.Li: inList, atom.Dl: inList,
		atom.Details: inDetails, atom.Noscript: inNoscript, atom.Pre: inCode, atom.B: inBold, atom.Strong: inBold,
		atom.I: inItalic, atom.Em: inItalic,
	}
	ariaRoles = map[string]role{
		"navigation": inNav, "menu": inNav, "menubar": inNav, "banner": inHeader, "contentinfo": inFooter,
		"complementary": inAside, "main": inMain, "article": inArticle, "search": inForm, "button": inControl,
		"tab": inControl, "dialog": inDialog, "alertdialog": inDialog,
	}
)

// roleOf returns the roles that an element adds, and its class.
func roleOf(n *html.Node) (r role, class string) {
	r = tagRoles[n.DataAtom]
	for _, attr := range n.Attr {
		switch attr.Key {
		case "class":
			class = attr.Val
			fallthrough
		case "id":
			r |= inFooter * role(bit(attr.Val == "footer" && n.DataAtom == atom.Div && !isAnchor(n) && !isAbout(n, "footer")))
		case "role":
			r |= ariaRoles[attr.Val]
		case "itemprop":
			r |= inBody * role(bit(attr.Val == "articleBody"))
		case "aria-hidden":
			r |= inUnspoken * role(bit(attr.Val == "true"))
		case "hidden", "style":
			r |= inHidden * role(bit((attr.Key == "hidden" || strings.Contains(attr.Val, "isib") ||
				strings.Contains(attr.Val, "none")) && dom.IsHidden(n)))
		case "href":
			r |= inLink | inPageLink*role(bit(strings.HasPrefix(attr.Val, "#")))
		}
	}
	return r, class
}

// isAbout reports whether an element opens with a heading that has a word in it.
func isAbout(n *html.Node, word string) bool {
	for c := range n.ChildNodes() {
		if c.Type == html.ElementNode {
			return markdown.HeadingLevel(c) > 0 && attr(c, "class") == "" && strings.Contains(strings.ToLower(dom.Text(c)), word)
		}
	}
	return false
}

// Segment cuts a tree into blocks.
func Segment(root *html.Node, watch *unwind.Watch) *Page {
	s := segmenter{Page: &Page{watch: watch, elements: []element{{node: root}}}}
	s.children(0)
	s.endBlock()
	s.elements[0].end = int32(len(s.Blocks))
	s.headline = s.findHeadline()
	s.takeSurvey()
	return s.Page
}

type segmenter struct {
	*Page
	block   Block // under way
	text    []byte
	spaced  bool
	breaks  int       // <br> elements in the block
	setting atom.Atom // the innermost block element
	level   int8

	lastInBlock int // the number of leaves up to the last that is in a block
}

func (s *segmenter) children(parent int32) {
	for n := s.elements[parent].node.FirstChild; n != nil; n = n.NextSibling {
		switch s.watch.Check(); {
		case n.Type == html.TextNode:
			s.addText(n, parent)
		case n.Type != html.ElementNode:
		case n.DataAtom == atom.Head:
			for d := range n.Descendants() {
				s.note(d)
			}
		case n.DataAtom == atom.Img:
			s.leaves = append(s.leaves, leaf{n, parent, -1})
			s.elements[parent].images++
			if len(s.text) > 0 {
				s.leaves[len(s.leaves)-1].block, s.lastInBlock = int32(len(s.Blocks)), len(s.leaves)
			}
		case n.DataAtom == atom.Br:
			if s.breaks++; followsBreak(n) && s.elements[parent].within&inCode == 0 && s.level == 0 {
				s.endBlock()
			}
			s.spaced = true
		case markdown.IsUnwritten(n) || n.DataAtom == atom.Meta:
			s.note(n)
		default:
			s.element(n, parent)
		}
	}
}

func followsBreak(n *html.Node) bool {
	if n = n.PrevSibling; n != nil && n.Type == html.TextNode && strings.TrimSpace(n.Data) == "" {
		n = n.PrevSibling
	}
	return n != nil && n.DataAtom == atom.Br
}

func (s *segmenter) element(n *html.Node, parent int32) {
	outer := s.elements[parent]
	// Code and headings are one block whatever is in them, and so is a row of short cells.
	isBlock := dom.IsBlock(n)
	isCell := n.DataAtom == atom.Td || n.DataAtom == atom.Th
	divide := func() {
		s.spaced = s.spaced || isBlock || n.DataAtom == atom.A && n.NextSibling != nil && n.NextSibling.DataAtom == atom.A
		if isBlock && outer.within&inCode == 0 && s.level == 0 && (!isCell || s.breaks > 1 || len(s.text) > 300) {
			s.endBlock()
		}
	}
	if isBlock {
		divide()
	}
	added, class := roleOf(n)
	class, _, _ = strings.Cut(strings.TrimSpace(class), " ")
	class = strings.TrimRight(class, "0123456789")
	self, leaves := int32(len(s.elements)), len(s.leaves)
	s.elements = append(s.elements, element{
		node: n, parent: parent, first: int32(len(s.Blocks)), depth: outer.depth + 1, within: outer.within | added,
		path: (outer.path*31+uint64(n.DataAtom))*1_000_003 + xxhash.Sum64String(class),
	})
	setting, level := s.setting, s.level
	if isBlock && outer.within&inCode == 0 && level == 0 {
		s.setting, s.level = n.DataAtom, int8(markdown.HeadingLevel(n))
	}
	s.children(self)
	s.setting, s.level = setting, level
	divide()
	if len(s.leaves) == leaves {
		s.elements = s.elements[:self]
		return
	}
	e := &s.elements[self]
	if e.end = e.first; s.lastInBlock > leaves {
		e.end = s.leaves[s.lastInBlock-1].block + 1
	}
	s.block.links += float32(bit(added&inLink != 0 && len(s.text) > 0))
}

func (s *segmenter) addText(n *html.Node, parent int32) {
	start := len(s.text)
	for i := 0; i < len(n.Data); i++ {
		c := n.Data[i]
		if isNoBreak := c == 0xC2 && strings.HasPrefix(n.Data[i:], "\u00a0"); c <= ' ' || isNoBreak {
			s.spaced, i = true, i+bit(isNoBreak)
			continue
		}
		if s.spaced && len(s.text) > 0 {
			s.text = append(s.text, ' ')
		}
		s.text, s.spaced = append(s.text, c), false
	}
	if len(s.text) == start {
		return
	}
	b, size, within := &s.block, float32(len(s.text)-start), s.elements[parent].within
	if start == 0 {
		b.holder, b.tag, b.level = parent, s.setting, s.level
	}
	b.holder = s.common(b.holder, parent)
	b.linked += size * float32(bit(within&inLink != 0 && (s.level == 0 || within&inPageLink == 0)))
	b.inPage += size * float32(bit(within&inPageLink != 0))
	b.bold += size * float32(bit(within&inBold != 0))
	b.italic += size * float32(bit(within&inItalic != 0))
	s.leaves = append(s.leaves, leaf{n, parent, int32(len(s.Blocks))})
	s.lastInBlock = len(s.leaves)
}

func (s *segmenter) endBlock() {
	if len(s.text) > 0 {
		b := &s.block
		b.Text, b.size, b.headings = string(s.text), float32(len(s.text)), float32(bit(b.level > 0))
		b.prices = is(b.size < 100 && strings.ContainsAny(b.Text, "$€£¥₹"))
		if b.size > 150 || b.size > 50 && endsSentence(b.Text) {
			b.prose = b.size - b.linked
		}
		s.Blocks = append(s.Blocks, *b)
	}
	s.block, s.text, s.breaks = Block{}, s.text[:0], 0
}

// common returns the innermost element that holds two others.
func (p *Page) common(a, b int32) int32 {
	for a != b {
		a, b = p.elements[max(a, b)].parent, min(a, b)
	}
	return a
}

func (e *element) holds(block int) bool { return int(e.first) <= block && block < int(e.end) }

func (e *element) blocks() float32 { return float32(e.end - e.first) }
