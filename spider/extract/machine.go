package extract

import (
	"cmp"
	"encoding/json"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/currency"
	"github.com/trawl/trawl/spider/internal/dom"
)

// This file reads the values that elements state for machines, beside their text for people.

// content returns the content attribute of a <meta>, or of an element with a property of microdata or RDFa.
func content(n *html.Node) string {
	value := attribute(n, "content")
	if value != "" && (n.DataAtom == atom.Meta || attribute(n, "itemprop") != "" || attribute(n, "property") != "") {
		return value
	}
	return ""
}

// machineValue returns the number or time that an element states in an attribute, or "".
func machineValue(n *html.Node) string {
	if n == nil || len(n.Attr) == 0 {
		return ""
	}
	value := cmp.Or(attribute(n, "datetime"), content(n))
	if n.DataAtom == atom.Data || n.DataAtom == atom.Meter || n.DataAtom == atom.Progress {
		value = cmp.Or(value, attribute(n, "value"))
	}
	if !strings.ContainsFunc(value, isDigit) { // such as the priceCurrency around a price
		return ""
	}
	return value
}

// machineNumber reads a [machineValue]. The point in 1.234 is a decimal one by the standards, but templates also copy
// the number for people there. So the element's text decides if it has the same digits, and with no text to go by, a
// locale that contradicts the standards decides nothing.
func (l locale) machineNumber(value, text string) (number, error) {
	if n, err := (locale{}).parseNumber(value); err == nil {
		return n, nil
	}
	switch {
	case significantDigits(text) == significantDigits(value):
		return l.parseNumber(text)
	case !strings.Contains(value, "."):
	case text != "":
		l.decimal = '.'
	case l.decimal == ',':
		l.decimal = 0
	}
	return l.parseNumber(value)
}

func significantDigits(text string) string {
	return strings.Trim(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !isDigit(r) }), ""), "0")
}

// priceOf adds the currency to the number in a match. A [machineValue] has that of its item's priceCurrency, or else
// that of the element's text.
func priceOf(n number, match spider.Selection, assumed string) (Price, error) {
	if machineValue(peek(match)) == "" {
		return n.price(assumed)
	}
	if code := priceCurrency(match.Node()); code != "" {
		return Price{Amount: json.Number(n.value), Currency: code}, nil
	}
	text := strings.Map(plainRune, match.VisibleText())
	if start, end := findDigits(text); start >= 0 && n.before+n.after == "" {
		if price, err := (number{n.value, text[:start], text[end:]}).price(assumed); err == nil {
			return price, nil
		}
	}
	return n.price(assumed)
}

// priceCurrency returns the code that the microdata item around a property gives, or "".
func priceCurrency(property *html.Node) string {
	isItem := func(n *html.Node) bool {
		_, found := dom.Attr(n, "itemscope")
		return found
	}
	item := property
	for item != nil && !isItem(item) {
		item = item.Parent
	}
	for n := item; n != nil; {
		if n != item && isItem(n) {
			n = dom.After(n, item)
			continue
		}
		if attribute(n, "itemprop") == "priceCurrency" {
			code := strings.ToUpper(cmp.Or(content(n), strings.TrimSpace(dom.Text(n))))
			if currency.Check(code) == nil {
				return code
			}
		}
		n = dom.Following(n, item)
	}
	return ""
}
