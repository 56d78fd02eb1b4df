package skim

// A kind is what the HTML standard's tree construction does with a tag, and what is found about one in its place.
type kind uint64

func (k kind) is(anyOf kind) bool { return k&anyOf != 0 }

const (
	void kind = 1 << iota
	rawText
	script
	foreign // svg and math
	link
	frame
	base
	template
	optionalEnd
	unreadable      // a page with one has no outline
	irregular       // it is never properly nested
	keepsAttributes // an image looks at those of the sources beside it
	marker          // like a cell, it bounds the reach of the formatting elements
	keptOpen        // it can be inside a self-contained element, but is never one itself

	// A start tag may close an open paragraph or list item around it, unless a guard lies between.
	closesParagraph
	closesItem
	paragraph
	item
	guardsParagraph
	guardsItem

	// These have rules about their parent or children.
	heading
	table
	rowGroup
	row
	cell
	caption
	columnGroup
	column
	allowedInTable
	option
	optionGroup
	optionList
	endsSelect

	// What is found about a tag in its place.
	nested        // its end tag and all those inside it match their start tags, as the parser sees them
	selfContained // besides, its content has no effect outside it
	endsAnchor    // it is an a that surely ends the one that was left open
	moved         // it lies in a table but not in a cell, so the parser may put it before the table

	// The parser treats a tag in a special way while another of its name is open.
	button
	form
	selectBox
	anchor // the first of the formatting elements, which have a bit each

	formatting = anchor<<14 - anchor
	exclusive  = button | form | selectBox | formatting
	block      = closesParagraph | guardsParagraph
	holdsRows  = table | rowGroup | row | columnGroup
	barrier    = marker | template | table | tablePart | selectBox
	tablePart  = rowGroup | row | cell | caption | columnGroup | column
)

// kindOf takes a name in lower case.
func kindOf(name []byte) kind {
	switch string(name) {
	case "address", "article", "aside", "blockquote", "center", "details", "dialog", "dir", "div", "fieldset", "figcaption",
		"figure", "footer", "header", "hgroup", "listing", "main", "pre", "search", "section", "summary":
		return block
	case "ul", "ol", "dl", "menu", "nav":
		return block | guardsItem
	case "h1", "h2", "h3", "h4", "h5", "h6":
		return block | heading
	case "p":
		return closesParagraph | paragraph | optionalEnd
	case "li", "dd", "dt":
		return block | closesItem | item | optionalEnd
	case "form":
		return block | form
	case "button":
		return button | guardsParagraph
	case "br", "img", "meta", "link", "track", "wbr", "embed", "param", "keygen", "basefont", "bgsound":
		return void
	case "source":
		return void | keepsAttributes
	case "applet", "marquee", "object":
		return marker
	case "area":
		return void | link
	case "base":
		return void | base
	case "input":
		return void | endsSelect
	case "hr":
		return void | endsSelect | closesParagraph
	case "script":
		return rawText | allowedInTable | script
	case "style":
		return rawText | allowedInTable
	case "title", "textarea", "noembed", "noframes":
		return rawText
	case "iframe":
		return rawText | frame
	case "xmp":
		return rawText | closesParagraph
	case "svg", "math":
		return foreign
	case "template":
		return template | guardsParagraph | guardsItem
	case "noscript":
		return keptOpen // in the head, its content may start the body
	case "table":
		return table | block | guardsItem
	case "thead", "tbody", "tfoot":
		return rowGroup | optionalEnd
	case "tr":
		return row | optionalEnd
	case "td", "th":
		return cell | optionalEnd | guardsParagraph | guardsItem
	case "caption":
		return caption | keptOpen | guardsParagraph | guardsItem
	case "colgroup":
		return columnGroup | keptOpen | optionalEnd
	case "col":
		return column | void
	case "select":
		return selectBox | optionList
	case "datalist":
		return optionList
	case "optgroup":
		return optionGroup | optionalEnd
	case "option":
		return option | optionalEnd
	case "html", "head", "body", "rb", "rp", "rt", "rtc":
		return irregular
	case "frame":
		return irregular | void
	case "frameset", "plaintext", "image":
		return unreadable
	case "a":
		return anchor | link
	case "span":
		return 0
	}
	for i, other := range [...]string{"b", "i", "code", "em", "strong", "small", "big", "font", "nobr", "s", "strike", "tt", "u"} {
		if other == string(name) {
			return anchor << (i + 1)
		}
	}
	return 0
}

// endsForeign reports whether a tag closes the svg or math element around it.
func endsForeign(name []byte) bool {
	switch string(name) {
	case "b", "big", "blockquote", "body", "br", "center", "code", "dd", "div", "dl", "dt", "em", "embed", "font", "h1",
		"h2", "h3", "h4", "h5", "h6", "head", "hr", "i", "img", "li", "listing", "menu", "meta", "nobr", "ol", "p", "pre",
		"ruby", "s", "small", "span", "strike", "strong", "sub", "sup", "table", "tt", "u", "ul", "var":
		return true
	}
	return false
}

// holdsHTML reports whether the tags in an element of SVG or MathML may be those of HTML again.
func holdsHTML(name []byte) bool {
	switch string(name) {
	case "title", "desc", "foreignobject", "mi", "mo", "mn", "ms", "mtext", "annotation-xml":
		return true
	}
	return false
}
