package maintext

import (
	"fmt"
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/markdown"
)

// Kinds are the kinds of page that a [Lexicon] tells apart.
var Kinds = [...]string{"article", "news", "documentation", "service", "forum", "listing", "collection", "product"}

// A Vector has a number for all pages, and then one for each kind.
type Vector [1 + len(Kinds)]float32

// Dot returns the inner product.
func (v *Vector) Dot(o *Vector) (sum float32) {
	for i := 0; v != nil && i < len(v); i++ {
		sum += v[i] * o[i]
	}
	return sum
}

// A Lexicon says what terms speak for. A name such as "comment" may be content on one kind of page and not on another.
type Lexicon struct {
	Signs    map[string]*Vector // of the kind of page
	Words    map[string]*Vector // in a block, for its being content
	Headings map[string]*Vector // in the heading above it
	Names    map[string]*Vector // in the markup around it
}

// fading is how much of an element's rating passes to the next named element inside it.
const fading = 0.85

// Signs gives what tells the page's kind, each with its factor: the names in its markup, and its claims and measures.
func (p *Page) Signs(give func(sign string, factor float32)) {
	seen, paths := map[string]bool{}, map[uint64]bool{}
	var names []string
	for i := range p.elements {
		if e := &p.elements[i]; !paths[e.path] && e.within&(inNav|inFooter) == 0 {
			paths[e.path] = true
			eachName(e.node, func(name []byte) {
				if !seen[string(name)] {
					names = append(names, string(name))
					seen[names[len(names)-1]] = true
				}
			})
		}
	}
	for _, name := range names {
		give(name, 2*damping(float32(len(names))))
	}
	for i, value := range p.appendMeasures(nil) {
		give(fmt.Sprint(i, ":", math.Round(math.Log2(float64(value)+0.05))), 0.4)
	}
}

// Classify works out how likely the page is of each kind.
func (p *Page) Classify(l Lexicon) {
	var odds Vector
	p.Signs(func(sign string, factor float32) { odds.Add(l.Signs[sign], factor) })
	p.Kind = odds.Softmax()
}

// Add adds a multiple of another vector, which may be nil.
func (v *Vector) Add(o *Vector, factor float32) {
	for i := 0; o != nil && i < len(v); i++ {
		v[i] += factor * o[i]
	}
}

// Softmax turns the log odds of the kinds into their chances, with 1 for all pages.
func (v *Vector) Softmax() Vector {
	var powers, chances Vector
	var sum float32
	for k := 1; k < len(v); k++ {
		powers[k] = float32(math.Exp(float64(v[k])))
		sum += powers[k]
	}
	chances.Add(&powers, 1/sum)
	chances[0] = 1
	return chances
}

// Weigh rates the blocks and elements of a page that has been classified.
func (p *Page) Weigh(l Lexicon) {
	var sum, count float32
	var weights map[string]*Vector
	add := func(term []byte) { sum, count = sum+weights[string(term)].Dot(&p.Kind), count+1 }
	rate := func(text string, by map[string]*Vector) float32 {
		sum, count, weights = 0, 0, by
		eachWord(text, add)
		return sum * damping(count)
	}
	for i := 1; i < len(p.elements); i++ {
		p.watch.Check()
		e := &p.elements[i]
		outer := &p.elements[e.parent]
		e.names, e.worst, e.best, e.words, e.likely = outer.names, outer.worst, outer.best, 0, 0
		sum, count, weights = 0, 0, l.Names
		if eachName(e.node, add); count > 0 {
			own := sum * damping(count)
			e.names, e.worst, e.best = fading*e.names+own, min(e.worst, own), max(e.best, own)
		}
	}
	whole := &p.elements[0]
	whole.words, whole.likely = 0, 0
	for i := range p.groups {
		p.groups[i].words, p.groups[i].likely = 0, 0
	}
	var names float32
	for i := range p.Blocks {
		b := &p.Blocks[i]
		b.words, b.topic = rate(b.Text, l.Words), 0
		if b.level > 0 {
			b.topic = rate(b.Text, l.Headings)
		}
		e, g := &p.elements[b.holder], &p.groups[b.group]
		words, likely := b.size*b.words, b.size*Sigmoid(b.words+e.names)
		e.words, e.likely = e.words+words, e.likely+likely
		g.words, g.likely = g.words+words, g.likely+likely
		names += likely * e.names
	}
	for i := len(p.elements) - 1; i > 0; i-- {
		e := &p.elements[i]
		outer := &p.elements[e.parent]
		outer.words, outer.likely = outer.words+e.words, outer.likely+e.likely
	}
	p.usualNames = ratio(names, whole.likely)
}

// Terms gives the terms of which [Page.Weigh] sums up a block's ratings, each with its factor.
func (p *Page) Terms(block int, word, heading, name func(term string, factor float32)) {
	var terms []string
	collect := func(term []byte) { terms = append(terms, string(term)) }
	give := func(to func(string, float32), factor float32) {
		for _, term := range terms {
			to(term, factor*damping(float32(len(terms))))
		}
		terms = terms[:0]
	}
	eachWord(p.Blocks[block].Text, collect)
	give(word, 1)
	for h := range p.headingsOver(block) {
		eachWord(h.Text, collect)
		give(heading, 1)
	}
	for e, factor := p.Blocks[block].holder, float32(1); e != 0; e = p.elements[e].parent {
		if eachName(p.elements[e].node, collect); len(terms) > 0 {
			give(name, factor)
			factor *= fading
		}
	}
}

// headingsOver yields the headings that a block is or stands under, from the nearest, but for the headline.
func (p *Page) headingsOver(block int) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		at := int32(block)
		if p.Blocks[block].level == 0 {
			at = p.Blocks[block].under
		}
		for at >= 0 && at != p.headline && yield(&p.Blocks[at]) {
			at = p.Blocks[at].under
		}
	}
}

// Sigmoid turns log odds into a chance.
func Sigmoid(odds float32) float32 { return float32(1 / (1 + math.Exp(float64(-odds)))) }

func damping(terms float32) float32 { return float32(1 / math.Sqrt(float64(max(terms, 1)))) }

// eachWord gives the first words of a text, in lower case and with 0 for every digit. A word is valid during the call.
func eachWord(text string, give func(word []byte)) { split(text[:min(len(text), 240)], false, give) }

// eachName gives the words that name an element. An id counts only where it is no anchor in a document, since an
// anchor says what the text is about and not what it is.
func eachName(n *html.Node, give func(name []byte)) {
	switch n.DataAtom {
	case atom.Html, atom.Body:
		return
	case atom.Div, atom.Span:
	default:
		split(n.Data, true, give)
	}
	for _, attr := range n.Attr {
		switch attr.Key {
		case "id":
			if isAnchor(n) {
				continue
			}
			fallthrough
		case "class", "role", "itemprop", "data-testid", "rel":
			split(attr.Val[:min(len(attr.Val), 160)], true, give)
		}
	}
}

func isAnchor(n *html.Node) bool {
	class := strings.TrimRight(attr(n, "class"), "0123456789")
	return markdown.HeadingLevel(n) > 0 || n.DataAtom == atom.Dt || n.DataAtom == atom.Section && class == "" ||
		class == "section" || class == "sect" || class == "refsect"
}

// split cuts at all but letters and digits; a name also at digits and before the capitals of camelCase.
func split(text string, isName bool, give func([]byte)) {
	var buffer [24]byte
	word := buffer[:0]
	for i := range len(text) + 1 {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		isUpper, isDigit := 'A' <= c && c <= 'Z', '0' <= c && c <= '9'
		isPart := isUpper || 'a' <= c && c <= 'z' || c >= utf8.RuneSelf || isDigit && !isName
		if len(word) > 0 && (!isPart || isName && isUpper && text[i-1] >= 'a') {
			give(word)
			word = word[:0]
		}
		switch {
		case !isPart || len(word) == len(buffer):
		case isUpper:
			word = append(word, c+'a'-'A')
		case isDigit:
			word = append(word, '0')
		default:
			word = append(word, c)
		}
	}
}
