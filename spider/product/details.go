package product

import (
	"cmp"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider/internal/dom"
)

// gtin returns a barcode's number, if its check digit is right.
func (e *evidence) gtin() string {
	valid := func(text string) string {
		if digits := strings.ReplaceAll(strings.ReplaceAll(text, "-", ""), " ", ""); isGTIN(digits) {
			return digits
		}
		return ""
	}
	field := func(c claim) string { return valid(c.gtin) }
	shown := e.labelled(gtinField, func(value string) bool { return valid(value) != "" })
	return cmp.Or(e.first(field), valid(shown.text), e.inState(field))
}

func isGTIN(digits string) bool {
	sum := 0
	for i, digit := range digits {
		if digit < '0' || digit > '9' {
			return false
		}
		sum += int(digit-'0') * (1 + 2*((len(digits)-i+1)%2))
	}
	return sum > 0 && sum%10 == 0 && slices.Contains([]int{8, 12, 13, 14}, len(digits))
}

func (e *evidence) brand() string {
	isName := func(text string) bool { return text != "" && len(text) <= 60 && !strings.Contains(text, "://") }
	field := func(c claim) string {
		if isName(c.brand) {
			return c.brand
		}
		return ""
	}
	shown := e.labelled(brandField, isName)
	if e.nearTitle(shown.at) < 0.05 || shown.at < e.position(e.title)-5 { // before the title it heads a menu
		shown.text = ""
	}
	return cmp.Or(e.first(field), shown.text, e.inState(field))
}

func (e *evidence) image() string {
	field := func(c claim) string { return c.image }
	link := e.first(field)
	if link == "" {
		name := wordingOf(e.name())
		for _, i := range e.images {
			if n := e.elements[i].node; wordingOf(attribute(n, "alt")).likeness(name) >= 0.8 && !e.isAside(i) {
				if link = dom.Source(n); link != "" {
					break
				}
			}
		}
	}
	if link = cmp.Or(link, e.inState(field)); link == "" {
		return ""
	}
	absolute, _ := e.root.Resolve(link) // an invalid link is no image
	return absolute
}

func (e *evidence) description() string {
	field := func(c claim) string { return c.description }
	return cmp.Or(e.first(field), e.inState(field))
}
