// Package maintext tells a page's own content from its boilerplate.
//
// The page is cut into blocks of text. A lexicon of words and class names tells the kind of page, and rates the blocks.
// Boosted trees turn those ratings, and the measures of each block and its surroundings, into its chance of being
// content. Rules then keep whole what belongs together.
//
// The command in ./train makes model.json from labelled pages: WCXB, by Murrough Foley (CC-BY-4.0), and Scrapinghub's
// article extraction benchmark (MIT).
package maintext

import (
	_ "embed"
	"encoding/json"
	"math"
	"sync"

	"golang.org/x/net/html"
)

//go:embed model.json
var modelJSON []byte

var trained = sync.OnceValue(func() *Model {
	m := new(Model)
	if err := json.Unmarshal(modelJSON, m); err != nil {
		panic(err)
	}
	return m
})

// Boilerplate returns the nodes that are no part of the text below the page's headline.
func (p *Page) Boilerplate() map[*html.Node]bool {
	trained().Rate(p)
	p.Choose()
	return p.omitted()
}

// IsPost reports whether the page is more likely one article or thread than a listing, a product or a landing page.
func (p *Page) IsPost() bool {
	if p.Kind == (Vector{}) {
		p.Classify(trained().Lexicon)
	}
	return p.isSimple() || p.is("article")+p.is("news")+p.is("forum") > 0.4
}

// A Model rates the blocks of a page.
type Model struct {
	Credit  string
	Lexicon Lexicon
	Forest  Forest
}

// Rate works out how likely each block is to be content.
func (m *Model) Rate(p *Page) {
	p.Classify(m.Lexicon)
	p.Weigh(m.Lexicon)
	m.Forest.Rate(p)
}

// A Forest is a sum of oblivious decision trees, which ask the same question at every node of a level.
type Forest []Tree

// Depth is how many questions a tree asks.
const Depth = 6

// A Tree's answers, as bits from the highest, are the number of a leaf.
type Tree struct {
	Feature [Depth]uint8
	Above   [Depth]float32
	Leaves  [1 << Depth]int16 // in thousandths of log odds
}

// Rate works out how likely each block of a page that has been weighed is to be content.
func (f Forest) Rate(p *Page) {
	var row [math.MaxUint8 + 1]float32
	for b := range p.Blocks {
		p.watch.Check()
		p.Features(row[:0], b)
		sum := 0
		for i := range f {
			t := &f[i]
			answer := func(level int) int { return bit(row[t.Feature[level]] > t.Above[level]) }
			sum += int(t.Leaves[answer(0)<<5|answer(1)<<4|answer(2)<<3|answer(3)<<2|answer(4)<<1|answer(5)])
		}
		p.Blocks[b].chance = Sigmoid(float32(sum) / 1000)
	}
}

func bit(is bool) int {
	if is {
		return 1
	}
	return 0
}
