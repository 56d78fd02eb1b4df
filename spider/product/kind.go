package product

import (
	"slices"
	"strings"
)

// leastKind is the least weight of signs that makes a page one product's.
const leastKind = 3

// signsOfKind are those of a product's page, and those of a listing.
func (e *evidence) signsOfKind(price candidate, sku code, stock Availability) []sign {
	isOffered := slices.ContainsFunc(e.declared, func(c claim) bool { return len(c.offers) > 0 && !c.isRange })
	kind := strings.ToLower(e.meta["og:type"])
	// A listing declares its entries, or the one that it features.
	names := append(e.pageNames(), wordingOf(e.textOf(e.title)))
	isUnlike := len(e.declared) > 0 && !slices.ContainsFunc(e.declared, func(c claim) bool {
		return c.name == "" || bestLikeness(wordingOf(c.name), names) > 0.2
	})
	leadsWithRow := e.leadsWithRow(price)
	return []sign{
		{len(e.declared) > 0, 1.5},
		{isOffered, 1.5},
		{kind == "product" || kind == "og:product" || kind == "product.item" || len(e.card.offers) > 0, 1.5},
		{price.amount != "", 1.5},
		{price.shown >= 4.5 || price.inData && len(e.prices) == 0 || price.lead >= 1 && price.followsTitle, 1.5},
		{sku.text != "", 1.5},
		{sku.isShown, 1.5},
		{stock != "", 1},
		{len(e.buttons) > 0 || stock == OutOfStock, 0.5},
		{!isOffered && !sku.isShown && leadsWithRow, -1.5},
		{(isUnlike || e.listed > 1) && len(e.declared) > 0 && leadsWithRow, -6},
		{isUnlike && price.places == 0 && len(e.buttons) == 0 && e.title != 0, -4},
		{!isOffered && e.canSort(), -1.5},
		{len(e.buttons) > 5, -1.5},
		{kind == "article" && len(e.declared)+len(e.buttons) == 0, -1},
		{e.listed > 3 && len(e.declared) == 0, -1},
	}
}

// leadsWithRow reports whether a row of products follows the title with no price or button of the page's own before it.
func (l *layout) leadsWithRow(price candidate) bool {
	i := slices.IndexFunc(l.prices, func(p shownPrice) bool {
		return p.first >= l.elements[l.title].start && l.elements[l.texts[p.first].element].marks&card != 0
	})
	if i < 0 {
		return false
	}
	row := l.texts[l.prices[i].first].at
	return (price.places == 0 || price.position > row) && (len(l.buttons) == 0 || l.buttons[0] > row)
}

// canSort reports whether the page offers near its title to sort or filter what it lists.
func (l *layout) canSort() bool {
	for t := range l.around(10, 40) {
		if len(t.text) <= maxLabel && sortLabels.starts(normal(t.text)) && !l.isAside(t.element) {
			return true
		}
	}
	return false
}

// A sign adds its weight to a score if it applies.
type sign struct {
	applies bool
	weight  float64
}

func total(signs ...sign) (score float64) {
	for _, s := range signs {
		if s.applies {
			score += s.weight
		}
	}
	return score
}
