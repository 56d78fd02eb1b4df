package page

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/css"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/skim"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A pruned tree is the page's own, but for the content of some elements in which its selectors cannot match.
type prunedTree struct {
	root   *html.Node
	serves []*pruning
}

// A pruning is what a CSS selector needs of a tree, and what the crawl has learnt of it. That changes only the speed.
type pruning struct {
	keys        [][]css.Key
	readsBeside bool

	// companions are the selectors that have followed this one on a page, so that one tree can serve them all.
	companions atomic.Pointer[[]*pruning]
	// tries counts the pages on which it was the first, and wasted those that came to need the whole tree.
	tries, wasted atomic.Int64
}

const (
	maxCompanions = 64
	minTries      = 8
)

func newPruning(q css.Query) *pruning {
	if keys := q.Keys(); keys != nil {
		return &pruning{keys: keys, readsBeside: q.ReadsBeside()}
	}
	return nil
}

func (p *pruning) isWorthTrying() bool { return p.wasted.Load() < max(minTries, p.tries.Load()/2) }

func (p *pruning) withCompanions() []*pruning {
	if known := p.companions.Load(); known != nil {
		return *known
	}
	return []*pruning{p}
}

func (p *pruning) addCompanion(other *pruning) {
	if all := p.withCompanions(); len(all) < maxCompanions && !slices.Contains(all, other) {
		p.companions.Store(new(append(slices.Clip(all), other)))
	}
}

// prunedFor returns a tree that gives a selector the page's matches, or nil if the whole tree is to be used.
func (p *Page) prunedFor(plan *pruning) *html.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leader == nil && !plan.isWorthTrying() || p.lockedOutline() == nil {
		return nil
	}
	for _, known := range p.pruned {
		if slices.Contains(known.serves, plan) {
			return known.root
		}
	}
	plans := []*pruning{plan}
	if p.leader == nil {
		plan.tries.Add(1)
		p.leader, p.costLeft, plans = plan, p.outlined.Cost()*4/5, plan.withCompanions()
	} else {
		p.leader.addCompanion(plan)
	}
	tree := p.prune(plans)
	if tree.root == nil && len(plans) > 1 { // a companion may be of another kind of page
		plan.companions.Store(nil)
	}
	if tree.root != nil {
		p.pruned = append(p.pruned, tree)
	}
	return tree.root
}

func (p *Page) prune(plans []*pruning) (tree prunedTree) {
	var sets []skim.Set
	var keys []*css.Key
	for _, plan := range plans {
		for _, choices := range plan.keys {
			key, set := lightest(p.outlined, choices)
			if key == nil {
				return tree
			}
			keys, sets = append(keys, key), append(sets, set)
		}
	}
	if !slices.ContainsFunc(sets, func(s skim.Set) bool { return !s.IsEmpty() }) {
		return prunedTree{&html.Node{Type: html.DocumentNode}, plans}
	}
	cut := p.outlined.Cut(!slices.ContainsFunc(plans, func(plan *pruning) bool { return plan.readsBeside }), sets...)
	if cut.Cost > p.costLeft {
		return tree
	}
	p.costLeft -= cut.Cost
	root, err := p.parse(p.parser(), cut.Source(), &p.claims[forPruned])
	if err != nil || !areWhole(root, keys) {
		return tree
	}
	return prunedTree{root, plans}
}

// lightest returns the key that keeps the least of a page, or nil if none can be used.
func lightest(outline *skim.Outline, keys []css.Key) (best *css.Key, least skim.Set) {
	leastCost := math.MaxInt
	for i := range keys {
		switch set, ok := outline.Find(keys[i].Key); {
		case !ok:
		case set.IsEmpty(), len(keys) == 1:
			return &keys[i], set
		default:
			if cost := outline.Cut(true, set).Cost; cost < leastCost {
				best, least, leastCost = &keys[i], set, cost
			}
		}
	}
	return best, least
}

// areWhole reports whether the elements that fit the keys have all their content.
func areWhole(root *html.Node, keys []*css.Key) bool {
	checked := map[*html.Node]bool{}
	for n := root; n != nil; n = dom.Following(n, nil) {
		if !skim.IsStub(n) {
			continue
		}
		for above := n.Parent; above != nil && !checked[above]; above = above.Parent {
			if slices.ContainsFunc(keys, func(key *css.Key) bool { return key.Match(above) }) {
				return false
			}
			if above != n.Parent {
				checked[above] = true
			}
		}
	}
	return true
}

// pairUp finds each pruned node's twin in the whole tree, before anyone can change that.
func (p *Page) pairUp() {
	if p.leader != nil && p.twins.Load() == nil {
		p.leader.wasted.Add(1)
	}
	twins := map[*html.Node]*html.Node{}
	var pair func(pruned, whole *html.Node)
	pair = func(pruned, whole *html.Node) {
		twins[pruned] = whole
		for a, b := pruned.FirstChild, whole.FirstChild; a != nil && b != nil && a.Type == b.Type; a, b = a.NextSibling, b.NextSibling {
			pair(a, b)
		}
	}
	for _, tree := range p.pruned {
		pair(tree.root, p.root)
	}
	p.twins.Store(&twins)
}

// isPruned reports whether the selection's node is of a pruned tree, which the whole tree has not yet replaced.
func (s Selection) isPruned() bool { return s.inPruned && s.page.twins.Load() == nil }

// twin returns the selection's node in the whole tree.
func (s Selection) twin() *html.Node {
	s.page.Tree()
	n := (*s.page.twins.Load())[s.node]
	if n == nil {
		unwind.Raise(errors.New("the page's tree lacks an element that was selected; call Doc on the response first"))
	}
	return n
}
