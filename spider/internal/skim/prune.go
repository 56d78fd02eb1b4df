package skim

import (
	"slices"

	"golang.org/x/net/html"
)

// What is left out leaves a mark.
const (
	stub          = "<?cut>" // for content: a comment, or in a script and the like plain text
	stubAttribute = "?"      // for the attributes of an element that can have no content
)

// IsStub reports whether a node may mark something that [Outline.Cut] has left out.
func IsStub(n *html.Node) bool {
	return n.Data == stub || n.Data == stub[1:len(stub)-1] || len(n.Attr) == 1 && n.Attr[0].Key == stubAttribute
}

// tagCost is how many bytes of text take as long to parse as a tag does.
const tagCost = 300

// Cost is the time to parse the whole page, in that of a byte of text.
func (o *Outline) Cost() int { return len(o.source) + tagCost*len(o.tags) }

// A Cut is what a page can do without.
type Cut struct {
	// Cost is that of the rest, as for [Outline.Cost].
	Cost int

	source []byte
	gaps   []gap
	size   int
}

type gap struct {
	from, to int32
	filler   string
}

// Cut leaves out the content of each self-contained element that has nothing of the sets in it or around it, and with
// bare its attributes too. Where the extent of a set's element is a guess, the tree may still have a stub in it.
func (o *Outline) Cut(bare bool, sets ...Set) Cut {
	c := Cut{source: o.source, size: len(o.source)}
	var wanted []int32
	for _, s := range sets {
		wanted = append(wanted, s.indexes...)
	}
	slices.Sort(wanted)
	for i, keptUntil := int32(0), int32(0); int(i) < len(o.tags); i++ {
		t := &o.tags[i]
		for ; len(wanted) > 0 && wanted[0] == i; wanted = wanted[1:] {
			keptUntil = max(keptUntil, t.next)
		}
		c.Cost += tagCost
		if i < keptUntil || !t.is(selfContained) || o.isDeep || len(wanted) > 0 && wanted[0] < t.next {
			continue
		}
		attributes := gap{from: t.start + 1 + t.nameLength, to: t.body - 1}
		switch isBare := bare && !t.is(irregular|keepsAttributes); {
		case t.is(void) && isBare:
			attributes.filler = " " + stubAttribute
			c.add(attributes)
		case t.is(void), t.end == t.body && (t.is(foreign) || !isBare): // a slash may have closed an svg
		case isBare:
			c.add(attributes)
			fallthrough
		default:
			c.add(gap{t.body, t.end, stub})
		}
		i = t.next - 1
	}
	c.Cost += c.size
	return c
}

func (c *Cut) add(g gap) { c.gaps, c.size = append(c.gaps, g), c.size+len(g.filler)-int(g.to-g.from) }

// Source returns the rest of the page.
func (c *Cut) Source() []byte {
	rest, from := make([]byte, 0, c.size), int32(0)
	for _, g := range c.gaps {
		rest, from = append(append(rest, c.source[from:g.from]...), g.filler...), g.to
	}
	return append(rest, c.source[from:]...)
}
