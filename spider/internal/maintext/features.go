package maintext

import (
	"math/bits"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/atom"
)

// A survey is what the features need to know of the whole page.
type survey struct {
	groups  []group
	before  []sums         // of the blocks before each, and then of all
	inRoles [roles]float32 // bytes of text
	densest int32          // the element with the most prose directly in it
	fromTop []int32        // for each element, the innermost one that also holds the headline
	toDense []int32        // and the densest element

	usualNames float32 // the mean rating of the paths to the likely text
}

type group struct {
	sums
	blocks        float32
	words, likely float32 // as of an element
}

func (p *Page) takeSurvey() {
	groups, copies, alike := map[uint64]int32{}, map[string]int32{}, map[[2]uint64]int32{}
	p.before = make([]sums, len(p.Blocks)+1)
	for i := range p.Blocks {
		p.watch.Check()
		b := &p.Blocks[i]
		e := &p.elements[b.holder]
		b.onTopic = b.size * p.topicShare(b.Text)
		e.add(b.sums)
		p.before[i+1] = p.before[i]
		p.before[i+1].add(b.sums)
		g, known := groups[e.path]
		if !known {
			g = int32(len(p.groups))
			groups[e.path], p.groups = g, append(p.groups, group{})
		}
		p.groups[g].add(b.sums)
		p.groups[g].blocks++
		b.group, b.earlier = g, copies[b.Text]
		copies[b.Text]++
		for r := range roles {
			p.inRoles[r] += b.size * float32(e.within>>r&1)
		}
	}
	for i := len(p.elements) - 1; i > 0; i-- {
		e := &p.elements[i]
		p.elements[e.parent].add(e.sums)
		p.elements[e.parent].images += e.images
		alike[[2]uint64{uint64(e.parent), e.path}]++
	}
	for i := 1; i < len(p.elements); i++ {
		e := &p.elements[i]
		outer := &p.elements[e.parent]
		e.wider, e.alike = e.parent, alike[[2]uint64{uint64(e.parent), e.path}]
		if outer.blocks() == e.blocks() {
			e.wider, e.alike = outer.wider, max(e.alike, outer.alike)
		}
	}
	p.outline()
	direct, said := make([]float32, len(p.elements)), echoes{}
	for i := range p.Blocks {
		b := &p.Blocks[i]
		b.copies, b.echoed = copies[b.Text], said.add(b)
		e := p.around(i)
		if direct[e] += b.prose; direct[e] > direct[p.densest] {
			p.densest = e
		}
	}
	p.toDense, p.fromTop = p.commonWith(p.densest), p.commonWith(0)
	if p.headline >= 0 {
		p.fromTop = p.commonWith(p.Blocks[p.headline].holder)
	}
}

// outline finds the heading that each block is under. A heading reaches to the end of the element that has text beside it.
func (p *Page) outline() {
	over := int32(-1)
	for i := range p.Blocks {
		b := &p.Blocks[i]
		for ; over >= 0; over = p.Blocks[over].under {
			scope := &p.elements[p.around(int(over))]
			if scope.blocks() <= 3 && scope.size < 200 { // a header, with a line or two beside the heading
				scope = &p.elements[scope.wider]
			}
			if scope.holds(i) && (b.level == 0 || b.level > p.Blocks[over].level) {
				break
			}
		}
		if b.under = over; b.level > 0 {
			over = int32(i)
		}
	}
}

// around returns the innermost element that has more than this block, or else the root.
func (p *Page) around(block int) int32 {
	e := p.Blocks[block].holder
	if p.elements[e].blocks() > 1 {
		return e
	}
	return p.elements[e].wider
}

// commonWith returns for each element the innermost one that holds both it and the target.
func (p *Page) commonWith(target int32) []int32 {
	common := make([]int32, len(p.elements))
	for e := target; e != 0; e = p.elements[e].parent {
		common[e] = e
	}
	for i := range common {
		if common[i] == 0 {
			common[i] = common[p.elements[i].parent]
		}
	}
	return common
}

// surroundings returns the elements by which a block is judged: the three next wider ones, and the first of the size of
// a section and of a long text.
func (p *Page) surroundings(block int) (found [5]*element) {
	e := &p.elements[p.around(block)]
	found[0], found[1] = e, &p.elements[e.wider]
	found[2] = &p.elements[found[1].wider]
	for i, size := range [...]float32{800, 4000} {
		for steps := 0; e.size < size && steps < 20; steps++ {
			e = &p.elements[e.wider]
		}
		found[3+i] = e
	}
	return found
}

// Features appends what the forest knows of a block. A change to it, or to what it reads, needs a new model.
func (p *Page) Features(row []float32, block int) []float32 {
	b, whole := &p.Blocks[block], &p.elements[0]
	e, g := &p.elements[b.holder], &p.groups[b.group]

	// The block itself.
	var capitals, digits, commas, spaces float32
	sample := b.Text[:min(len(b.Text), 240)]
	for _, c := range []byte(sample) {
		capitals, digits = capitals+is('A' <= c && c <= 'Z'), digits+is('0' <= c && c <= '9')
		commas, spaces = commas+is(c == ','), spaces+is(c == ' ')
	}
	inSummary, words := shared(p.summaryWords, b.Text)
	row = append(row, b.size, b.linked/b.size, b.links, b.inPage/b.size, b.bold/b.size, b.italic/b.size,
		capitals/(spaces+1), digits/float32(len(sample)), commas, is(endsSentence(b.Text)),
		is(strings.HasSuffix(b.Text, "...") || strings.HasSuffix(b.Text, "…")), b.prices,
		is(b.tag == atom.P), is(b.tag == atom.Div), float32(b.level), float32(b.earlier), float32(b.copies),
		inSummary/(words+3), b.words, e.names, e.worst, e.best, float32(e.alike), float32(e.depth))
	var topics float32
	for h := range p.headingsOver(block) {
		topics += h.topic
	}
	row = append(row, topics, b.echoed/b.size, is(b.under >= 0), is(b.under == p.headline))
	for r := inNav; r < inLink; r <<= 1 {
		row = append(row, is(e.within&r != 0))
	}

	// Its place on the page.
	before, headline := p.before[block], p.before[max(p.headline, 0)]
	dense, toDense, fromTop := &p.elements[p.densest], &p.elements[p.toDense[b.holder]], &p.elements[p.fromTop[b.holder]]
	row = append(row, before.size/whole.size, ratio(before.prose, whole.prose), whole.prose-before.prose,
		before.size-headline.size, before.headings-headline.headings, before.linked-headline.linked,
		float32(block)-float32(p.headline), fromTop.size/whole.size, ratio(fromTop.prose, whole.prose),
		ratio(dense.size, toDense.size), float32(dense.depth-toDense.depth), before.size-p.before[dense.end].size,
		before.size-p.before[dense.first].size,
		g.blocks, g.size/g.blocks, g.size/whole.size, g.linked/g.size, ratio(g.prose, whole.prose),
		g.prose/g.size, g.prices/g.blocks, g.words/g.size, ratio(g.likely, whole.likely), whole.likely, e.names-p.usualNames,
		b.onTopic/b.size, g.onTopic/g.size, ratio(g.onTopic, whole.onTopic), ratio(before.onTopic, whole.onTopic),
		before.prose-headline.prose)
	for _, i := range [...]int{block - 1, block + 1} {
		next := &p.Blocks[min(max(i, 0), len(p.Blocks)-1)]
		row = append(row, next.size, next.linked/next.size, float32(next.level), next.words)
	}
	for _, s := range p.surroundings(block) {
		row = append(row, s.size/whole.size, s.size/s.blocks(), s.linked/s.size, s.prose/s.size, s.words/s.size,
			s.images/s.blocks(), s.prices/s.blocks(), s.headings/s.blocks(), float32(s.alike), s.names,
			s.onTopic/s.size, ratio(s.onTopic, whole.onTopic), s.likely/s.size, ratio(s.likely, whole.likely))
	}

	return p.appendMeasures(append(row, p.Kind[1:]...))
}

// appendMeasures appends the features of the page as a whole.
func (p *Page) appendMeasures(row []float32) []float32 {
	whole, dense := &p.elements[0], &p.elements[p.densest]
	row = append(row, whole.size, whole.prose, ratio(whole.prose, whole.size), ratio(whole.linked, whole.size),
		ratio(whole.headings*100, whole.size), ratio(whole.images*100, whole.size), ratio(whole.prices*10, whole.blocks()),
		ratio(dense.prose, whole.prose), is(p.headline >= 0), p.share(inMain), p.share(inArticle), p.share(inCode),
		p.share(inBody))
	for _, claimed := range p.kinds {
		row = append(row, is(claimed))
	}
	return row
}

// share returns how much of the page's text has a role.
func (p *Page) share(r role) float32 {
	return ratio(p.inRoles[bits.TrailingZeros32(uint32(r))], p.elements[0].size)
}

func endsSentence(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, `"')”’»`))
	return strings.ContainsRune(".!?:。！？।؟", last)
}

func is(fact bool) float32 { return float32(bit(fact)) }

func ratio(part, whole float32) float32 { return part / max(whole, 1) }
