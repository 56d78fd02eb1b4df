package product

import (
	"bytes"
	"iter"
	"strings"

	"golang.org/x/net/html/atom"
)

// A hint is a set of things that markup or words suggest.
type hint uint32

const (
	hidden hint = 1 << iota
	option      // in a list to choose from
	link        // to another page
	button
	disabled
	image
	card // one of a row of products
	price
	current // the price that holds now
	regular // the usual price
	former  // the price before a sale, or that which the maker recommends
	struck  // struck out
	other   // a saving, a fee, an instalment or the price of a unit
	aside   // about other products, or the shop
	paper   // a word for print
	only    // a word for being shown there
	wares   // a word for a product
	number  // a word for its code
	sku     // the shop's code for the product
	known   // the hints have been worked out
)

// classWords are the words of class names and ids.
var classWords = hintsOf(map[hint]string{
	price:   "price prices pricing preis prix precio prezzo preco prijs pris cena cijena hinta fiyat money cost amount",
	current: "current final special sale sales now our new actual offer selling discounted reduced main primary",
	regular: "regular normal standard",
	former:  "old was compare rrp msrp uvp mrp list original orig previous prev before former retail barre ancien",
	struck:  "strike striked strikethrough strikeout linethrough crossed struck",
	other: "shipping delivery postage save saving savings saved unit per ppu installment installments instalment " +
		"monthly month finance financing credit leasing deposit warranty protection coupon voucher bonus points " +
		"reward rewards fee excl excluding netto tier tiers subtotal",
	aside: "related recommended recommendation recommendations recommend recs similar upsell upsells crosssell " +
		"accessories viewed recently sponsored carousel minicart navbar megamenu breadcrumb breadcrumbs " +
		"reviews comments newsletter cookie announcement",
	paper:  "print",
	only:   "only visible display show",
	wares:  "product prod prd item article art",
	number: "code number no nr ref reference",
	sku:    "sku articul artikul artnr productcode",
	hidden: "modal popup popover tooltip drawer",
})

// classNames mean something only as a whole, unlike in overflow-hidden and card-footer.
var classNames = hintsOf(map[hint]string{hidden: "hidden hide d-none", aside: "footer", struck: "line-through"})

func hintsOf(lists map[hint]string) map[string]hint {
	words := map[string]hint{}
	for h, list := range lists {
		for word := range strings.FieldsSeq(list) {
			words[word] |= h
		}
	}
	return words
}

// hints returns what an element's own names suggest.
func (l *layout) hints(element int) hint {
	e := &l.elements[element]
	if e.own == 0 {
		e.own = known
		for _, attr := range e.node.Attr {
			switch attr.Key {
			case "class", "id", "itemprop", "data-testid", "data-test", "data-test-id", "data-qa", "data-price-type":
				e.own |= hintsIn(attr.Val)
			}
		}
	}
	return e.own
}

// hintsIn reads names such as "old-price", "oldPrice" and "oldprice".
func hintsIn(names string) (found hint) {
	for name := range strings.FieldsSeq(names) {
		if strings.ContainsAny(name, ":[") { // a style for some screens or states only
			continue
		}
		h, words := classNames[name], 0
		for word := range wordsOfName(name) {
			h, words = h|classWords[string(word)], words+1
			if before, after, found := bytes.Cut(word, []byte("price")); found {
				h |= price | classWords[string(before)] | classWords[string(after)]
			}
		}
		if h&(paper|only) == paper|only { // as in print-only and visible-print
			h |= hidden
		}
		if h&(wares|number) == wares|number {
			h |= sku
		}
		if h&price != 0 {
			h &^= aside
		} else if words > 1 { // as in list-item and text-primary
			h &^= current | regular | former
		}
		found |= h
	}
	return found
}

// wordsOfName yields the words of a name in lower case, each valid until the next.
func wordsOfName(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var room [32]byte
		word, afterLower := room[:0], false
		for i := 0; i <= len(name); i++ {
			var c byte
			if i < len(name) {
				c = name[i]
			}
			isLower, isUpper := 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z'
			if len(word) > 0 && !isLower && (!isUpper || afterLower) {
				if !yield(word) {
					return
				}
				word = word[:0]
			}
			if afterLower = isLower; isLower || isUpper {
				word = append(word, c|0x20)
			}
		}
	}
}

// zone returns whether an element is hidden or aside, by the parts of the page that are around it and not around the
// title too.
func (l *layout) zone(element int) hint {
	e := &l.elements[element]
	if e.zone == 0 {
		if e.zone = known; !l.holdsTitle(element) {
			e.zone |= l.zone(e.parent) | l.hints(element)&(aside|hidden) | e.marks&^l.elements[l.title].marks&hidden
			if tag := e.node.DataAtom; e.marks&card != 0 || tag == atom.Nav || tag == atom.Footer {
				e.zone |= aside
			}
		}
	}
	return e.zone
}

func (l *layout) isAside(element int) bool { return l.zone(element)&aside != 0 }
