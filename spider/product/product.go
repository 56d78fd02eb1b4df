// Package product reads a shop's page for the product that it sells, with no selectors.
//
// It weighs what the page declares in JSON-LD, microdata, RDFa and OpenGraph against the data in its scripts and the
// text that it shows around its title. No rule knows a site.
package product

import (
	"cmp"
	"encoding/json"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/page"
)

// A Product is what a page says of the one product that it is about. What it does not say is nil.
//
// The price is no struck-out price, saving or unit price, and of a range it is the lowest. The SKU may be the ID in
// the page's URL. A GTIN has a correct check digit. A product that can be pre-ordered is in stock.
type Product struct {
	URL          string        `json:"url"` // of the page
	Name         *string       `json:"name"`
	Price        *json.Number  `json:"price"`    // what a buyer pays now
	Currency     *string       `json:"currency"` // an ISO 4217 code, or a sign that several share, such as $
	Availability *Availability `json:"availability"`
	SKU          *string       `json:"sku"`
	GTIN         *string       `json:"gtin"`
	Brand        *string       `json:"brand"`
	Image        *string       `json:"image"` // absolute
	Description  *string       `json:"description"`
}

// Availability says whether a product can be ordered.
type Availability string

// The values, named as by schema.org.
const (
	InStock    Availability = "InStock"
	OutOfStock Availability = "OutOfStock"
)

// Read returns the product of a page, and false if the page is not that of one product, as a listing is not.
func Read(res *spider.Response) (Product, bool) {
	if !res.IsHTML() {
		return Product{}, false
	}
	root := res.Root()
	reading, count := page.Selection(root).Page(), countElements(root.Node())
	defer reading.Reserve(elementSize * int64(count))()
	e := gather(root, readLayout(root.Node(), count, reading.Watch()))
	price := e.price()
	sku, stock := e.sku(price), e.availability()
	if total(e.signsOfKind(price, sku, stock)...) < leastKind {
		return Product{}, false
	}
	return Product{
		URL:          weburl.Redact(res.URL),
		Name:         orNil(cmp.Or(e.name(), e.inState(func(c claim) string { return c.name }))),
		Price:        orNil(price.amount),
		Currency:     orNil(price.currency),
		Availability: orNil(stock),
		SKU:          orNil(sku.text),
		GTIN:         orNil(e.gtin()),
		Brand:        orNil(e.brand()),
		Image:        orNil(e.image()),
		Description:  orNil(e.description()),
	}, true
}

// evidence is all that a page has to say of its product.
type evidence struct {
	*layout
	root spider.Selection

	declared []claim // in JSON-LD, microdata and RDFa
	card     claim   // in OpenGraph
	loose    claim   // in microdata that need not be in a product's item
	listed   int     // how many other products the page declares
	state    func() []claim
}

func gather(root spider.Selection, l *layout) *evidence {
	e := &evidence{root: root, layout: l}
	things := e.things()
	e.findTitle(things)
	e.findPrices()
	e.findCards()
	e.countShown()
	e.findButtons()
	e.findEntries()
	e.chooseThings(things)
	e.card, e.loose = e.openGraph(), e.looseProperties()
	e.state = sync.OnceValue(e.readState)
	return e
}

// A claim is what one source says of the product.
type claim struct {
	name, sku, id, gtin, brand, image, description string
	offers                                         []offer
	isRange                                        bool // it names only the lowest of its prices
}

// An offer is a price, or only word of the stock.
type offer struct {
	amount       json.Number
	currency     string
	availability Availability
	sku          string
	mayBeCents   bool // as scripts often count
}

// first returns the first value that a source gives for a field, asking the most trusted first.
func (e *evidence) first(field func(claim) string) string {
	for _, c := range e.declared {
		if value := field(c); value != "" {
			return value
		}
	}
	return cmp.Or(field(e.card), field(e.loose))
}

// inState is [evidence.first] for the scripts, which are asked last.
func (e *evidence) inState(field func(claim) string) (value string) {
	for _, c := range e.state() {
		value = cmp.Or(value, field(c))
	}
	return value
}

// orNil copies the text, or an item would keep its whole page alive.
func orNil[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return new(T(strings.Clone(string(text))))
}
