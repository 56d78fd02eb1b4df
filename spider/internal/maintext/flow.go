package maintext

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// isSimple reports whether the page has too few kinds of block for the model, which learnt from large sites, to be
// trusted alone.
func (p *Page) isSimple() bool { return len(p.groups) <= 30 }

// zone returns the element that the text flows in: the innermost with nearly all that is kept, and then the plain
// wrappers around that.
func (p *Page) zone(kept tally) (zone int32) {
	for i := range p.elements {
		if e := &p.elements[i]; e.blocks() > 1 && kept.in(e) > 0.9*kept[len(p.Blocks)] {
			zone = int32(i)
		}
	}
	for zone > 0 {
		e := &p.elements[zone]
		outer := &p.elements[e.parent]
		isMarked, headline := outer.within&(inMain|inArticle) != 0, int(p.headline)
		lacksHeadline := headline >= 0 && !e.holds(headline) && outer.holds(headline)
		isPlain := attr(e.node, "class") == "" && e.within&^outer.within&(inMain|inArticle) == 0 && (isMarked || e.node.DataAtom != atom.Div)
		if !isPlain && (!p.isSimple() || !isMarked && !lacksHeadline) && outer.blocks() > e.blocks() {
			break
		}
		if outer.blocks() > e.blocks() && e.within&inMain != 0 && outer.within&inMain == 0 {
			break
		}
		zone = e.parent
	}
	return zone
}

// chrome are the names of what surrounds the text of a page.
var chrome = []string{
	"nav", "navbar", "navigation", "navheader", "navfooter", "menu", "breadcrumb", "breadcrumbs", "footer", "sidebar", "byline", "share", "social", "related",
	"cookie", "cookies", "consent", "comments", "banner", "ad", "ads", "advert", "promo", "newsletter", "pagination", "pager",
}

// notes are the names of a box within a text.
var notes = []string{"aside", "sidebar", "note", "admonition", "callout", "warning", "tip"}

// standsApart reports whether an element's markup lets it be something else than the text around it.
func (p *Page) standsApart(e *element) bool {
	n, isLinks := e.node, e.linked > e.size/2
	switch {
	case n.DataAtom == atom.Aside || n.DataAtom == atom.Header:
		return true
	case p.isSimple():
		return hasName(n, chrome) || isLinks && e.within&(inMain|inArticle) == 0 && (n.DataAtom == atom.Div || attr(n, "class") != "")
	}
	return attr(n, "class") != "" || n.DataAtom == atom.Figure ||
		n.DataAtom == atom.Div && (isLinks || len(n.Attr) > 0 || e.within&(inMain|inArticle) == 0)
}

// keepFlow fills the gaps in the zone. It keeps the code there, the quotations, tables and notes amid the text, and all
// that does not stand apart.
func (p *Page) keepFlow() {
	kept := p.tally()
	zone := p.zone(kept)
	z := &p.elements[zone]
	apart, inNote := make([]bool, len(p.elements)), make([]bool, len(p.elements))
	for i := int(zone) + 1; i < len(p.elements) && p.elements[i].depth > z.depth; i++ {
		e := &p.elements[i]
		apart[i] = apart[e.parent] || p.standsApart(e)
		inNote[i] = inNote[e.parent] || e.linked <= e.size/5 && e.size < z.size/2 && hasName(e.node, notes)
	}
	isNews := p.isNews()
	for i := z.first; i < z.end; i++ {
		b := &p.Blocks[i]
		within, isAmid := p.elements[b.holder].within&^z.within, kept[i] > 0 && kept[i] < kept[len(p.Blocks)]
		isQuote := within&(inQuote|inAside) == inQuote
		isRow := (b.tag == atom.Td || b.tag == atom.Th) && b.linked < b.size/2
		isOwn := p.elements[b.holder].within&(inMain|inArticle) != 0 && within&inAside == 0 && b.linked == 0
		isNote := inNote[b.holder] && !isNews && (isAmid || isOwn)
		switch {
		case within&furniture != 0 || b.chance == 0:
		case b.tag == atom.Pre, isAmid && isRow, b.echoed == 0 && (isAmid && isQuote || isNote):
			b.Kept = true
		case isNews && b.linked > 0.8*b.size && within&inList == 0 && !p.isSimple():
			b.Kept = false // an invitation to read something else
		case !apart[b.holder]:
			b.Kept = true
		}
	}
}

func hasName(n *html.Node, names []string) (has bool) {
	eachName(n, func(name []byte) { has = has || slices.Contains(names, string(name)) })
	return has
}
