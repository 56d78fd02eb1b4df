package product

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/spider/internal/currency"
)

// What each source adds to the score of an amount, and the least score of a price.
const (
	byDeclaration = 3.5
	byOpenGraph   = 3.25
	byProperty    = 2.0
	byData        = 1.5 // an attribute, a hidden input, a script or the page's summary
	unseen        = 2.0 // in place of the score of its text, for a declared amount that the page does not show

	leastPrice = 3.0
)

// A candidate is an amount that may be the price.
type candidate struct {
	amount   json.Number
	currency string

	shown        float64 // the best score of its places in the text
	places       int
	position     int // of the best of those
	followsTitle bool
	isFormer     bool
	declared     float64
	inData       bool
	lead         float64 // over the next best, once it has won
}

func (c *candidate) score() float64 {
	score := c.declared
	switch {
	case c.places > 0 && c.declared > 0:
		score += max(c.shown, unseen)
	case c.places > 0:
		score += c.shown
	case c.isFormer: // whatever else says so
		return 0
	case c.declared > 0:
		score += unseen
	}
	if c.inData {
		score += byData
	}
	return score + 0.2*float64(min(c.places, 3))
}

type candidates struct {
	list     []*candidate
	byAmount map[json.Number]*candidate
}

func (cs *candidates) of(amount json.Number) *candidate {
	if cs.byAmount[amount] == nil {
		cs.byAmount[amount] = &candidate{amount: amount}
		cs.list = append(cs.list, cs.byAmount[amount])
	}
	return cs.byAmount[amount]
}

// shown returns the candidate in the text that an amount for machines stands for, or nil. That may be unrounded, in
// cents or thousandths, or have a point after its thousands.
func (cs *candidates) shown(amount json.Number) *candidate {
	x, _ := amount.Float64()
	if isAmbiguous(amount) {
		if c := cs.byAmount[amountIn(string(amount), "")]; c != nil {
			return c
		}
	}
	for _, shown := range []float64{x, math.Round(x*100) / 100, x / 100, x / 1000} {
		c := cs.byAmount[json.Number(strconv.FormatFloat(shown, 'f', -1, 64))]
		if c != nil && (shown == x || c.shown >= leastPrice) {
			return c
		}
	}
	return nil
}

// price returns the amount with the best score, or the zero value if none is good enough.
func (e *evidence) price() candidate {
	list := e.candidates()
	slices.SortStableFunc(list, func(a, b *candidate) int { return cmp.Compare(b.score(), a.score()) })
	if len(list) == 0 || list[0].score() < leastPrice {
		return candidate{}
	}
	best := list[0]
	if best.lead = best.score(); len(list) > 1 {
		best.lead -= list[1].score()
	}
	if !isCode(best.currency) {
		best.currency = cmp.Or(e.declaredCurrency(), best.currency)
	}
	return *best
}

func (e *evidence) candidates() []*candidate {
	cs := &candidates{byAmount: map[json.Number]*candidate{}}
	for i, p := range e.prices {
		if e.isAside(e.texts[p.first].element) {
			continue
		}
		c := cs.of(p.amount)
		score, isFormer := e.scoreShown(i)
		if isFormer {
			c.isFormer = true
			continue
		}
		if after := e.texts[p.first].at - e.position(e.title); 0 < after && after <= 20 && score >= leastPrice-1 {
			c.followsTitle = true
		}
		if c.places++; c.places == 1 || score > c.shown {
			c.shown, c.position, c.currency = score, e.texts[p.first].at, cmp.Or(p.currency, c.currency)
		}
	}
	for _, c := range e.declared {
		cs.declare(c, byDeclaration)
	}
	cs.declare(e.card, byOpenGraph)
	cs.declare(e.loose, byProperty)
	for _, v := range e.values {
		isPrice := len(v.text) < 16 && hasSuffixFold(v.name, "price") &&
			hintsIn(v.name)&(price|former|struck|other) == price
		if isPrice && !e.isAside(v.element) {
			if c := cs.shown(amountOf(v.text)); c != nil {
				c.inData = true
			}
		}
	}
	for _, summary := range []string{e.documentTitle, e.card.name, e.meta["description"], e.meta["twitter:data1"]} {
		if c := cs.byAmount[firstAmount(summary)]; c != nil && e.nearTitle(c.position) > 0.25 {
			c.inData = true
		}
	}
	if !slices.ContainsFunc(cs.list, func(c *candidate) bool { return c.declared > 0 }) {
		e.weighState(cs)
	}
	return cs.list
}

// declare adds the amounts of a source, its first offer's before the others.
func (cs *candidates) declare(source claim, weight float64) {
	for _, o := range source.offers {
		c := cs.shown(o.amount)
		if amount := o.settled(); c == nil && amount == "" {
			continue
		} else if c == nil {
			c = cs.of(amount)
		}
		c.declared = max(c.declared, weight)
		if code := strings.ToUpper(o.currency); isCode(code) && !isCode(c.currency) {
			c.currency = code
		}
		weight -= 0.001
	}
}

func isCode(code string) bool { return code != "" && currency.Check(code) == nil }

func (e *evidence) declaredCurrency() string {
	return e.first(func(c claim) string {
		for _, o := range c.offers {
			if code := strings.ToUpper(o.currency); isCode(code) {
				return code
			}
		}
		return ""
	})
}

// weighState adds the word of the page's scripts. What may be in cents only confirms an amount that is shown.
func (e *evidence) weighState(cs *candidates) {
	for _, source := range e.state() {
		for _, o := range source.offers {
			c := cs.shown(o.amount)
			if amount := o.settled(); c == nil && amount != "" && !o.mayBeCents {
				c = cs.of(amount)
				c.declared = byData
			}
			if c != nil {
				if c.inData = true; isCode(o.currency) {
					c.currency = o.currency
				}
			}
		}
	}
}
