package product

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider/internal/jsonld"
)

// availabilityOf reads a value of schema.org or OpenGraph.
func availabilityOf(value string) Availability {
	switch strings.ReplaceAll(normal(jsonld.ShortName(value)), " ", "") {
	case "instock", "limitedavailability", "onlineonly", "instoreonly", "preorder", "presale", "backorder",
		"madetoorder", "available", "availablefororder":
		return InStock
	case "outofstock", "soldout", "discontinued", "oos":
		return OutOfStock
	}
	return ""
}

// The buttons and the word on the stock are looked for within so many positions before and after the title.
const buyBefore, buyAfter = 80, 250

// findButtons finds what buys the page's own product.
func (l *layout) findButtons() {
	consider := func(element int, label string) {
		if label == "" || len(label) > maxLabel {
			return
		}
		// A link or a sentence that only starts so, such as "Buy gift cards", does not.
		marks := l.elements[element].marks
		label = normal(label)
		if (buyLabels.has(label) || marks&button != 0 && buyLabels.starts(label)) && !l.isAside(element) {
			l.buttons = append(l.buttons, l.position(element))
			l.canBuy = l.canBuy || marks&disabled == 0 && l.zone(element)&hidden == 0
		}
	}
	for t := range l.around(buyBefore, buyAfter) {
		consider(t.element, t.text)
	}
	for _, i := range l.controls {
		if e := &l.elements[i]; e.start == e.end && l.position(i) >= l.position(l.title)-buyBefore {
			consider(i, cmp.Or(attribute(e.node, "aria-label"), attribute(e.node, "alt"), attribute(e.node, "value")))
		}
	}
	slices.Sort(l.buttons)
	l.buttons = slices.Compact(l.buttons)
}

// nearButton is 1 at a button that buys the product, and falls with the distance: more quickly after it.
func (l *layout) nearButton(position int) (near float64) {
	i, _ := slices.BinarySearch(l.buttons, position)
	if i < len(l.buttons) {
		near = 1 / (1 + float64(l.buttons[i]-position)/20)
	}
	if i > 0 {
		near = max(near, 1/(1+float64(position-l.buttons[i-1])/5))
	}
	return near
}

// availability is what the page declares, or else what it shows near its title.
func (e *evidence) availability() Availability {
	if declared := e.first(claim.availability); declared != "" {
		return Availability(declared)
	}
	if e.canBuy {
		return InStock
	}
	var found Availability
	best := 0.0
	for t := range e.around(buyBefore/2, buyAfter/2) {
		near := e.nearTitle(t.at)
		if near <= best || len(t.text) > maxLabel || e.elements[t.element].marks&option != 0 {
			continue
		}
		words := normal(t.text)
		isOut := soldOutLabels.in(words)
		if (isOut || inStockLabels.starts(words)) && e.zone(t.element)&(aside|hidden) == 0 {
			if best, found = near, InStock; isOut {
				found = OutOfStock
			}
		}
	}
	return cmp.Or(found, Availability(e.inState(claim.availability)))
}

// availability is InStock if that of any offer is.
func (c claim) availability() (found string) {
	for _, o := range c.offers {
		if found != string(InStock) {
			found = cmp.Or(string(o.availability), found)
		}
	}
	return found
}
