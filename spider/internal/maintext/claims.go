package maintext

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
)

// claims are what a page says of itself, outside its text.
type claims struct {
	titleWords, summaryWords map[string]bool
	titleLength              int // in words, of the shortest title
	kinds                    [len(kindSigns)]bool
}

const claimsArticle = 0

// kindSigns are types of schema.org and OpenGraph, for each kind of page.
var kindSigns = [...][]string{
	claimsArticle: {`Article"`, `BlogPosting"`, `"article"`},
	{`NewsArticle"`},
	{`"Product"`, `"ProductGroup"`, `"product"`},
	{`"DiscussionForumPosting"`, `"QAPage"`},
	{`"ItemList"`, `"CollectionPage"`},
}

func (c *claims) note(n *html.Node) {
	var types string
	switch n.DataAtom {
	case atom.Title:
		c.noteTitle(dom.Text(n))
	case atom.Script:
		if attr(n, "type") == "application/ld+json" {
			types = dom.Text(n)
		}
	case atom.Meta:
		switch content := attr(n, "content"); attr(n, "property") + attr(n, "name") {
		case "og:title":
			c.noteTitle(content)
		case "description", "og:description":
			addWords(&c.summaryWords, content)
		case "og:type":
			types = `"` + content + `"`
		}
	}
	for kind, signs := range kindSigns {
		for _, sign := range signs {
			c.kinds[kind] = c.kinds[kind] || strings.Contains(types, sign)
		}
	}
}

func (c *claims) noteTitle(title string) {
	if length := addWords(&c.titleWords, strings.ReplaceAll(title, "\u00a0", " ")); length > 0 && (c.titleLength == 0 || length < c.titleLength) {
		c.titleLength = length
	}
}

func addWords(set *map[string]bool, text string) (count int) {
	if *set == nil {
		*set = map[string]bool{}
	}
	eachWord(text, func(word []byte) { (*set)[string(word)], count = true, count+1 })
	return count
}

// shared returns how many of a text's first words are in a set, and how many it has looked at.
func shared(set map[string]bool, text string) (in, all float32) {
	eachWord(text, func(word []byte) { in, all = in+float32(bit(set[string(word)])), all+1 })
	return in, all
}

// findHeadline returns the heading that is most like the page's title, or else its first <h1>.
func (p *Page) findHeadline() int32 {
	found, best := int32(-1), float32(0.55)
	for i := range p.Blocks {
		b := &p.Blocks[i]
		if b.level == 0 || b.level > 3 || b.size > 300 {
			continue
		}
		in, all := shared(p.titleWords, b.Text)
		score := ratio(in, all) * min(1, 0.2+ratio(in, float32(p.titleLength)))
		within := p.elements[b.holder].within
		score += 0.6*float32(bit(b.level == 1)) + 0.1*float32(bit(within&(inMain|inArticle) != 0))
		score -= 0.5*float32(bit(within&(inNav|inFooter|inAside|inDialog|inHidden) != 0)) + 0.2*ratio(b.linked, b.size)
		if score > best {
			found, best = int32(i), score
		}
	}
	return found
}

// Headline returns the heading that names the page, or nil.
func (p *Page) Headline() *html.Node {
	if p.headline < 0 {
		return nil
	}
	b := p.Blocks[p.headline]
	n := p.elements[b.holder].node
	for n.DataAtom != b.tag {
		n = n.Parent
	}
	return n
}

func attr(n *html.Node, name string) string {
	value, _ := dom.Attr(n, name)
	return value
}

// HeadlineText returns the text of [Page.Headline].
func (p *Page) HeadlineText() string {
	if p.headline < 0 {
		return ""
	}
	return p.Blocks[p.headline].Text
}

// NearHeadline returns the elements of the short blocks where a byline would be: those between the headline and the
// text, and then a few above the headline.
func (p *Page) NearHeadline() (near []*html.Node) {
	if p.headline < 0 {
		return nil
	}
	add := func(i int) {
		b := &p.Blocks[i]
		n := p.elements[b.holder].node
		for e := b.holder; e != 0 && p.elements[e].blocks() == 1; e = p.elements[e].parent {
			n = p.elements[e].node
		}
		if b.size < 150 && (b.level == 0 || b.level > 3) && p.elements[b.holder].blocks() <= 3 && p.elements[b.holder].within&(inNav|inFigure) == 0 {
			near = append(near, n)
		}
	}
	at := int(p.headline)
	for i := at + 1; i < min(at+12, len(p.Blocks)) && p.before[i].prose-p.before[at+1].prose < 400; i++ {
		add(i)
	}
	for i := at - 1; i >= max(at-3, 0); i-- {
		add(i)
	}
	return near
}

// topicShare returns the share of a text's long words that are in the page's title or summary.
func (c *claims) topicShare(text string) float32 {
	var in, all float32
	eachWord(text, func(word []byte) {
		if len(word) > 3 {
			in, all = in+is(c.titleWords[string(word)] || c.summaryWords[string(word)]), all+1
		}
	})
	return ratio(in, all)
}
