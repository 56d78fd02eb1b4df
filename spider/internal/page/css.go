package page

import (
	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/css"
)

type cssQuery struct {
	css.Query
	plan *pruning // nil if it needs the whole tree
}

func compileCSS(selector string) (query, error) {
	compiled, err := css.Compile(selector)
	return cssQuery{compiled, newPruning(compiled)}, err
}

func (q cssQuery) each(from Selection, yield func(Selection) bool) {
	p := from.page
	var root *html.Node
	switch {
	case from.kind == wholePage && q.plan != nil:
		root = p.prunedFor(q.plan)
	case from.isPruned() && from.node.Type == html.ElementNode && q.StaysWithin():
		root = from.node
	}
	isPruned := root != nil
	if !isPruned {
		root = from.markup()
	}
	q.Each(root, p.Watch(), func(n *html.Node, value string) bool {
		match := p.selectMatch(n, value)
		match.inPruned = isPruned && n != nil
		return yield(match)
	})
}

func (p *Page) selectMatch(n *html.Node, value string) Selection {
	if n == nil {
		return p.selectValue(value)
	}
	return p.selectNode(n)
}
