package maintext

import (
	"slices"
)

// furniture is what no rule adds to the text.
const furniture = inNav | inFooter | inForm | inControl | inDialog | inHidden

// Choose keeps the blocks that the model takes for content, and those that belong with them.
func (p *Page) Choose() {
	p.dropLandmarks()
	p.dropTopChrome()
	p.dropMenus()
	p.keepLikely()
	if !p.isManual() {
		p.dropRepeats()
	}
	if p.is("article")+p.is("news") > 0.6 {
		p.dropStrays()
	}
	p.keepWhole()
	p.keepPeers()
	p.keepFlow()
	p.keepSections()
	p.keepSeries()
	if p.headline >= 0 {
		p.Blocks[p.headline].Kept = true
	}
	p.keepHeadings()
}

// is returns how likely the page is of a kind.
func (p *Page) is(kind string) float32 { return p.Kind[1+slices.Index(Kinds[:], kind)] }

func (p *Page) isManual() bool { return p.is("documentation") > 0.5 }

// isNews is for the rules that are strict with news, which has the most extras amid its text.
func (p *Page) isNews() bool { return p.is("news") > 0.25 && p.kinds[claimsArticle] }

// keepLikely keeps the blocks that raise the expected F1, which are those with a chance of over about half of it. The bar
// is higher for news, and lower for lists.
func (p *Page) keepLikely() {
	var least, expected float32
	for i := range p.Blocks {
		expected += p.Blocks[i].chance * p.Blocks[i].size
	}
	for range 5 {
		var right, kept float32
		for i := range p.Blocks {
			b := &p.Blocks[i]
			if b.Kept = b.chance > least; b.Kept {
				right, kept = right+b.chance*b.size, kept+b.size
			}
		}
		least = ratio(right, kept+expected) * (0.9 + 0.6*is(p.isNews()) - 0.2*(p.is("listing")+p.is("collection")))
	}
}

// A tally has the bytes of some text, such as the kept, before each block, and then in all.
type tally []float32

func (p *Page) tally() tally {
	t := make(tally, len(p.Blocks)+1)
	for i := range p.Blocks {
		t[i+1] = t[i] + p.Blocks[i].size*is(p.Blocks[i].Kept)
	}
	return t
}

func (t tally) in(e *element) float32 { return t[e.end] - t[e.first] }
