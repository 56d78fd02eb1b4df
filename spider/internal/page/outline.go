package page

import (
	"bytes"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/content"
	"github.com/trawl/trawl/spider/internal/markup"
	"github.com/trawl/trawl/spider/internal/skim"
)

// outline returns the page's outline, or nil if the tree is to be used.
func (p *Page) outline() *skim.Outline {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lockedOutline()
}

func (p *Page) lockedOutline() *skim.Outline {
	if p.root != nil || p.format != content.HTML || content.IsXHTML(p.contentType) {
		return nil
	}
	if !p.skimmed {
		p.outlined, p.skimmed = p.skim(), true
		if p.outlined != nil && p.base.Load() == nil {
			p.setBase(p.outlined.BaseHref)
		}
	}
	return p.outlined
}

func (p *Page) skim() *skim.Outline {
	source := p.text()
	if 3*len(source) > markup.MaxTree {
		return nil
	}
	tags := bytes.Count(source, []byte("<"))
	p.claim(&p.claims[forOutline], int64(min(tags, skim.MaxTags))*skim.TagSize)
	return skim.Read(source, tags)
}

// maxExcerpts is how many elements are parsed one by one, before a pruned tree is the cheaper way.
const maxExcerpts = 8

// Leading is [Selector.Each] for a caller that stops at the first match that suits it and keeps no node. Where it can,
// it parses only the elements that may match. It may yield a match twice.
func (s *Selector) Leading(from Selection, yield func(Selection) bool) {
	q, _ := s.query.(cssQuery)
	if from.kind != wholePage || !q.IsLone() || !from.page.eachInExcerpts(q, yield) {
		s.Each(from, yield)
	}
}

// eachInExcerpts reports whether it has given all that yield wanted.
func (p *Page) eachInExcerpts(q cssQuery, yield func(Selection) bool) bool {
	outline := p.outline()
	if outline == nil {
		return false
	}
	set, ok := outline.Find(q.plan.keys[0][0].Key)
	if !ok {
		return false
	}
	more, left, size := true, maxExcerpts, len(p.text())
	for source := range outline.Excerpts(set) {
		if left, size = left-1, size-len(source); source == nil || left < 0 || size < 0 {
			return false
		}
		q.each(p.selectNode(p.parseExcerpt(source)), func(match Selection) bool {
			more = yield(match)
			return more
		})
		if !more {
			break
		}
	}
	return true
}

// parseExcerpt needs no parser for a bare start tag and plain text, as most titles are.
func (p *Page) parseExcerpt(source []byte) *html.Node {
	name, text, _ := bytes.Cut(source[len("<"):], []byte(">"))
	tag := atom.Lookup(name)
	if tag == 0 || bytes.ContainsAny(text, "<&\r\n\x00") {
		return p.parseFragment(source)
	}
	nodes := &[...]html.Node{
		{Type: html.DocumentNode}, {Type: html.ElementNode, DataAtom: tag, Data: tag.String()}, {Type: html.TextNode, Data: string(text)},
	}
	nodes[0].AppendChild(&nodes[1])
	nodes[1].AppendChild(&nodes[2])
	return &nodes[0]
}

// eachLinking is [Selector.Each] for a caller that reads only the links of the matches and keeps no node.
func (s *Selector) eachLinking(from Selection, yield func(Selection) bool) {
	q, _ := s.query.(cssQuery)
	_, all := s.query.(itself)
	p, framed := from.page, q.NeedsOnlyFrames() // which are iframes, since a page with a frameset has no outline
	var outline *skim.Outline
	if from.kind == wholePage && (all || framed || q.NeedsOnlyLinks()) {
		outline = p.outline()
	}
	if outline == nil || outline.LinksMove {
		s.Each(from, yield)
		return
	}
	n := &html.Node{Type: html.ElementNode, Attr: make([]html.Attribute, 1)}
	give := func(n *html.Node, value string) bool { return yield(p.selectMatch(n, value)) }
	for n.DataAtom, n.Attr[0] = range outline.Links(framed) {
		if n.Data = n.DataAtom.String(); all && !give(n, "") || !all && !q.Visit(nil, n, give) {
			return
		}
	}
}
