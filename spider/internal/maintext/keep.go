package maintext

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// keep adds the blocks in an element, but for the furniture inside it.
func (p *Page) keep(e *element) {
	for i := e.first; i < e.end; i++ {
		b := &p.Blocks[i]
		b.Kept = b.Kept || p.elements[b.holder].within&^e.within&furniture == 0
	}
}

// keepWhole leaves no holes in a table, a list or a quotation that is mostly kept, unless it lays out larger things.
func (p *Page) keepWhole() {
	kept, done := p.tally(), int32(0)
	for i := range p.elements {
		switch e := &p.elements[i]; e.node.DataAtom {
		case atom.Table, atom.Ul, atom.Ol, atom.Dl, atom.Blockquote:
			if e.first >= done && kept.in(e) > e.size/2 && e.headings == 0 && e.blocks() <= 2.5*float32(items(e.node)) {
				p.keep(e)
				done = e.end
			}
		}
	}
}

// keepPeers keeps all the blocks of a group that is nearly all kept, such as the short posts in a thread.
func (p *Page) keepPeers() {
	kept := make([]float32, len(p.groups))
	for i := range p.Blocks {
		kept[p.Blocks[i].group] += p.Blocks[i].size * is(p.Blocks[i].Kept)
	}
	for i := range p.Blocks {
		b := &p.Blocks[i]
		b.Kept = b.Kept || kept[b.group] > 0.8*p.groups[b.group].size && b.echoed == 0 && b.chance > 0 && p.elements[b.holder].within&furniture == 0
	}
}

func items(n *html.Node) (count int) {
	for c := range n.ChildNodes() {
		if c.DataAtom == atom.Tbody {
			count += items(c)
		}
		count += bit(c.Type == html.ElementNode)
	}
	return count
}

// keepHeadings keeps each heading over some text that is kept. In a manual or on a simple page that is no news it
// keeps all the headings and code outside the chrome.
func (p *Page) keepHeadings() {
	keepsAll := p.isSimple() && !p.isNews() || p.isManual()
	inChrome := make([]bool, len(p.elements))
	for i := 1; i < len(p.elements) && keepsAll; i++ {
		e := &p.elements[i]
		inChrome[i] = inChrome[e.parent] || e.within&inAside != 0 || !e.holds(int(p.headline)) && hasName(e.node, chrome)
	}
	for i := len(p.Blocks) - 1; i >= 0; i-- {
		if b := &p.Blocks[i]; (b.level > 0 || b.tag == atom.Pre) && p.elements[b.holder].within&furniture == 0 {
			isOver := i > int(p.headline) && i+1 < len(p.Blocks) && p.Blocks[i+1].Kept && p.Blocks[i+1].under == int32(i)
			b.Kept = b.Kept || isOver || keepsAll && !inChrome[b.holder]
		}
	}
}

// isNamedAfter reports whether an element's id is made of the words of a heading.
func isNamedAfter(n *html.Node, heading string) bool {
	id := attr(n, "id")
	if id == "" {
		return false
	}
	var words map[string]bool
	addWords(&words, heading)
	in, all := shared(words, id)
	return in == all
}

// keepSections keeps the sections of a document whole, whatever they are called, if those of their kind have most of
// the text or stand right in it.
func (p *Page) keepSections() {
	type kind struct {
		path  uint64
		level int8
	}
	kept, totals, counts := p.tally(), map[kind]float32{}, map[kind]int{}
	var sections []*element
	for i := range p.elements {
		e := &p.elements[i]
		if e.blocks() > 1 && p.Blocks[e.first].level > 0 && e.within&(furniture|inAside) == 0 && (isAnchor(e.node) || isNamedAfter(e.node, p.Blocks[e.first].Text)) {
			k := kind{e.path, p.Blocks[e.first].level}
			sections, totals[k], counts[k] = append(sections, e), totals[k]+kept.in(e), counts[k]+1
		}
	}
	done := int32(0)
	for _, e := range sections {
		k := kind{e.path, p.Blocks[e.first].level}
		if share := ratio(totals[k], kept[len(p.Blocks)]); e.first >= done && (isAnchor(e.node) && share > 0.5 || counts[k] > 2 && share > 0.3) {
			p.keep(e)
			done = e.end
		}
	}
}

// keepSeries keeps a series of three or more sections that stand side by side in the text, whatever their classes are.
// A section opens with its only heading, and has few links.
func (p *Page) keepSeries() {
	type series struct {
		parent int32
		tag    atom.Atom
		level  int8
	}
	kept, members := p.tally(), map[series][]*element{}
	for i := 1; i < len(p.elements); i++ {
		e := &p.elements[i]
		isSection := e.blocks() > 1 && p.Blocks[e.first].level > 0 && e.headings == 1 && e.linked < e.size/5
		isInText := e.within&(inMain|inArticle) != 0 && kept.in(&p.elements[e.parent]) > 0.9*kept[len(p.Blocks)]
		if isSection && isInText && e.within&(furniture|inAside) == 0 {
			s := series{e.parent, e.node.DataAtom, p.Blocks[e.first].level}
			members[s] = append(members[s], e)
		}
	}
	for _, sections := range members {
		for i := 0; i < len(sections) && len(sections) > 2; i++ {
			p.keep(sections[i])
		}
	}
}
