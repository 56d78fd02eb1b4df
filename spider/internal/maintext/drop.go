package maintext

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// dropLandmarks rules out a byline, and the menus and footer of a page that has some text in a main part.
func (p *Page) dropLandmarks() {
	hasMain := p.share(inMain) > 0.02
	for i := range p.Blocks {
		b := &p.Blocks[i]
		e := &p.elements[b.holder]
		if hasMain && e.within&inMain == 0 && e.within&(inNav|inFooter) != 0 || b.level == 0 && b.prose == 0 && attr(e.node, "class") == "byline" {
			b.chance = 0
		}
	}
}

// dropTopChrome rules out the links above a simple page's headline that are named as chrome.
func (p *Page) dropTopChrome() {
	done := int32(0)
	for i := 1; i < len(p.elements) && p.isSimple(); i++ {
		if e := &p.elements[i]; e.first >= done && e.end <= p.headline && e.links > 0 && e.prose == 0 && hasName(e.node, chrome) {
			for done = e.first; done < e.end; done++ {
				p.Blocks[done].chance = 0
			}
		}
	}
}

// dropMenus rules out the links around a page's text, if a long menu that no markup names comes before it.
func (p *Page) dropMenus() {
	whole, text := &p.elements[0], &p.elements[0]
	unlinked := make(tally, len(p.Blocks)+1)
	for i := range p.Blocks {
		b := &p.Blocks[i]
		unlinked[i+1] = unlinked[i] + (b.size-b.linked)*is(p.elements[b.holder].within&(inNav|inFooter) == 0)
	}
	for i := range p.elements {
		if e := &p.elements[i]; e.size > 0 && unlinked.in(e) > unlinked.in(whole)/2 {
			text = e
		}
	}
	for outer := &p.elements[text.wider]; text != whole && outer.linked < outer.size/2; outer = &p.elements[text.wider] {
		text = outer
	}
	isLink := func(b *Block) bool { return b.linked > 0.8*b.size && b.level == 0 }
	var before float32
	for i := range text.first {
		before += p.Blocks[i].links * is(isLink(&p.Blocks[i]) && p.elements[p.Blocks[i].holder].within&(inNav|inMain) == 0)
	}
	if before < 8 || text.linked > text.size/2 || p.headline >= 0 && !text.holds(int(p.headline)) || text.headings+text.prose == 0 {
		return
	}
	for i := range p.Blocks {
		if b := &p.Blocks[i]; !text.holds(i) && isLink(b) && p.elements[b.holder].within&inMain == 0 {
			b.chance = 0
		}
	}
}

// dropRepeats drops a block that says again what other markup has said: a quotation of an earlier post, or a copy for
// search engines or for another size of screen.
func (p *Page) dropRepeats() {
	said := echoes{}
	for i := range p.Blocks {
		if b := &p.Blocks[i]; b.Kept && b.tag != atom.Pre {
			b.Kept = said.add(b) < 0.7*b.size
		}
	}
}

// echoes has the group of the block in which each sentence came first.
type echoes map[string]int32

// add returns how many bytes of a block are sentences that came before in another group.
func (first echoes) add(b *Block) (echoed float32) {
	for sentence := range strings.SplitSeq(b.Text, ". ") {
		if sentence = strings.TrimSuffix(sentence, "."); len(sentence) < 30 {
			continue
		}
		if group, seen := first[sentence]; !seen {
			first[sentence] = b.group
		} else if group != b.group {
			echoed += float32(len(sentence))
		}
	}
	return echoed
}

// dropStrays drops the doubtful text that lies some way off a story's body: the element with its usual paragraphs and
// half of the text below the headline.
func (p *Page) dropStrays() {
	top := max(int(p.headline), 0)
	mass, usual := make([]float32, len(p.groups)), int32(0)
	for i := top; i < len(p.Blocks); i++ {
		b := &p.Blocks[i]
		distance := 1 + (p.before[i].prose-p.before[top].prose)/1000 // comments may outweigh a story, but come after it
		if mass[b.group] += b.size * is(b.Kept) * b.chance / distance; mass[b.group] > mass[usual] {
			usual = b.group
		}
	}
	kept, body := p.tally(), int32(-1)
	below := kept[len(p.Blocks)] - kept[top]
	if below <= kept[top]/10 {
		return
	}
	for i := top; i < len(p.Blocks); i++ {
		if b := &p.Blocks[i]; b.Kept && b.group == usual && body < 0 {
			body = p.around(i)
		} else if b.Kept && b.group == usual {
			body = p.common(body, b.holder)
		}
	}
	for body > 0 && kept.in(&p.elements[body]) < below/2 {
		body = p.elements[body].wider
	}
	sweep := func(from, step int) {
		for i, gap := from, 0; i >= 0 && i < len(p.Blocks); i, gap = i+step, gap+1 {
			b := &p.Blocks[i]
			if b.Kept = b.Kept && (gap <= 3 || b.chance > 0.75); b.Kept {
				gap = 0
			}
		}
	}
	if body > 0 {
		sweep(int(p.elements[body].first)-1, -1)
		sweep(int(p.elements[body].end), 1)
	}
}
