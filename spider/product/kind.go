package product

import (
	"slices"
	"strings"
)

// leastKind is the least weight of signs that makes a page one product's.
const leastKind = 3

// isOfOneProduct weighs the signs of a product's page against those of a listing.
func (e *evidence) isOfOneProduct(price candidate, sku string, stock Availability) bool {
	return total(e.signs(price, sku, stock)...) >= leastKind
}

func (e *evidence) signs(price candidate, sku string, stock Availability) []sign {
	isOffered := slices.ContainsFunc(e.declared, func(c claim) bool { return len(c.offers) > 0 && !c.isRange })
	kind := strings.ToLower(e.meta["og:type"])
	return []sign{
		{len(e.declared) > 0, 1.5},
		{isOffered, 1.5},
		{kind == "product" || kind == "og:product" || kind == "product.item" || len(e.card.offers) > 0, 1.5},
		{price.amount != "", 1.5},
		{price.shown >= 4.5, 1},
		{sku != "", 1.5},
		{stock != "", 1.5},
		{len(e.buttons) > 0, 0.5},
		{e.leadsWithRow(price), -2},
		{e.shows(sortLabels), -1.5},
		{len(e.buttons) > 5, -1.5},
		{e.listed > 3 && len(e.declared) == 0, -1},
	}
}

// leadsWithRow reports whether a row of products follows the title with no price or button of the page's own before it.
func (e *evidence) leadsWithRow(price candidate) bool {
	title := e.elements[e.title].start
	i := slices.IndexFunc(e.prices, func(p shownPrice) bool {
		return p.first >= title && e.elements[e.texts[p.first].element].marks&card != 0
	})
	if i < 0 {
		return false
	}
	row := e.texts[e.prices[i].first].at
	return (price.places == 0 || price.position > row) && (len(e.buttons) == 0 || e.buttons[0] > row)
}

// shows reports whether a text soon after the title starts with one of some labels.
func (l *layout) shows(labels phrases) bool {
	for t := range l.around(10, 40) {
		if len(t.text) <= maxLabel && labels.starts(normal(t.text)) && !l.isAside(t.element) {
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
