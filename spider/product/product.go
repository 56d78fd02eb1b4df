// Package product reads a shop's page for the product that it sells, with no selectors.
package product

import (
	"encoding/json"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

// A Product is what a page says of the one product that it is about. What it does not say is nil.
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
	things, _ := extract.JSONLD(res, "Product")
	all := things.All()
	if len(all) != 1 {
		return Product{}, false
	}
	p := Product{URL: weburl.Redact(res.URL), Name: orNil(all[0].Text("name")), SKU: orNil(all[0].Text("sku"))}
	if price, err := extract.ParsePrice(all[0].Text("offers.price"), "en"); err == nil {
		p.Price = &price.Amount
	}
	return p, true
}

func orNil[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}
