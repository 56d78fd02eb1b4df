package maintext

import (
	"slices"

	"golang.org/x/net/html"
)

// omitted returns the headline, and the outermost nodes that hold nothing to keep.
func (p *Page) omitted() map[*html.Node]bool {
	kept, omitted := p.tally(), map[*html.Node]bool{}
	needed := make([]bool, len(p.elements))
	var dropped []leaf
	next := 0 // the block after the last text
	for _, l := range p.leaves {
		var keep bool
		if l.block >= 0 {
			keep, next = p.Blocks[l.block].Kept, int(l.block)+1
		} else {
			keep = p.keepsImage(l, next, kept)
		}
		if !keep {
			dropped = append(dropped, l)
		}
		for e := l.parent; keep && !needed[e]; e = p.elements[e].parent {
			needed[e] = true
		}
	}
	needed[0] = true
	for _, l := range slices.DeleteFunc(dropped, func(l leaf) bool { return !needed[l.parent] }) {
		omitted[l.node] = true
	}
	for i, e := range p.elements {
		if !needed[i] && needed[e.parent] {
			omitted[e.node] = true
		}
	}
	if headline := p.Headline(); headline != nil {
		omitted[headline] = true
	}
	return omitted
}

// keepsImage judges an image that has no text beside it by the text around it. A caption is too little to go by.
func (p *Page) keepsImage(image leaf, next int, kept tally) bool {
	e := &p.elements[image.parent]
	within := e.within
	for e != &p.elements[0] && (e.blocks() == 0 || e.within&inFigure != 0 || e.blocks() <= 2 && e.within&inLink == 0 && e.linked == 0 && kept.in(e) == 0) {
		e = &p.elements[e.parent]
	}
	isAmidText := next > 0 && p.Blocks[next-1].Kept || next < len(p.Blocks) && p.Blocks[next].Kept
	return within&^e.within&(furniture|inAside) == 0 && kept.in(e) > e.size/3 && (isAmidText || within&inFigure != 0) &&
		(next > int(p.headline) || kept[next] > 0)
}
