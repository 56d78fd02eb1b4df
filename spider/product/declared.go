package product

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/jsonld"
	"github.com/trawl/trawl/spider/internal/microdata"
	"github.com/trawl/trawl/spider/internal/page"
)

// productTypes are schema.org's types for what shops sell.
var productTypes = []string{"ProductGroup", "Product", "IndividualProduct", "ProductModel", "Vehicle", "Car", "Book"}

func isProductType(types string) bool {
	for typ := range strings.FieldsSeq(types) {
		if jsonld.IsOneOf(typ, productTypes) {
			return true
		}
	}
	return false
}

// maxOffers bounds the offers and the variants that are read of a product.
const maxOffers = 100

// A thing is a product that the page declares, which may be a neighbour of its own.
type thing struct {
	spider.Selection
	name string
}

// things returns the products in the page's JSON-LD.
func (e *evidence) things() []thing {
	if !slices.ContainsFunc(e.scripts, isJSONLD) {
		return nil
	}
	return thingsIn(e.root, page.JSONLD)
}

func isJSONLD(script *html.Node) bool {
	return strings.Contains(strings.ToLower(attribute(script, "type")), "ld+json")
}

func thingsIn(part spider.Selection, syntax page.Syntax) (things []thing) {
	found, _ := page.Selection(part).Things(syntax, productTypes...) // what is broken says nothing
	for _, s := range found {
		things = append(things, thing{spider.Selection(s), plain(spider.Selection(s).Text("name"))})
	}
	return things
}

// maxItems bounds the items in attributes that are read in search of the page's own.
const maxItems = 4

// chooseThings keeps the declared products that the page is about, and counts the others.
func (e *evidence) chooseThings(inJSONLD []thing) {
	items := slices.DeleteFunc(slices.Clone(e.items), e.isAside)
	if i := slices.IndexFunc(items, e.holdsTitle); i >= 0 {
		items = items[i : i+1]
	}
	var inAttributes []thing
	for _, item := range items[:min(len(items), maxItems)] {
		found := thingsIn(e.root.At(e.elements[item].node), page.Microdata)
		if found == nil {
			found = thingsIn(e.root.At(e.elements[item].node), page.RDFa)
		}
		inAttributes = append(inAttributes, found[:min(len(found), 1)]...)
	}
	for _, things := range [][]thing{inJSONLD, inAttributes} {
		if own, found := e.own(things); found {
			e.declared = append(e.declared, claimOf(own.Selection))
		}
	}
	names := map[string]bool{}
	for _, t := range inJSONLD {
		names[t.name] = true // variants often share one
	}
	e.listed = max(len(names), len(e.items)) - 1
}

// own returns the thing that is named as the page is or, among those of one name, the first that is offered.
func (e *evidence) own(things []thing) (own thing, found bool) {
	names := append(e.pageNames(), wordingOf(e.textOf(e.title)))
	best, isAlone := -1.0, true
	for _, t := range things {
		isAlone = isAlone && t.name == things[0].name
		if score := bestLikeness(wordingOf(t.name), names) + total(sign{t.isOffered(), 0.2}); score > best+0.1 {
			own, best = t, score
		}
	}
	return own, best >= 0.7 || isAlone && len(things) > 0
}

// looseProperties reads the microdata of pages whose price is in no product's item.
func (e *evidence) looseProperties() (c claim) {
	var o offer
	var amount, stock string
	fields := map[string]*string{
		"price": &amount, "lowPrice": &amount, "priceCurrency": &o.currency, "availability": &stock, "sku": &c.sku,
		"productID": &c.id, "gtin13": &c.gtin,
	}
	for _, i := range e.properties {
		n := e.elements[i].node
		name := attribute(n, "itemprop")
		if field := fields[name]; field != nil && *field == "" && !e.isAside(i) {
			*field, _ = microdata.Value(n)
			delete(fields, name)
		}
	}
	if o.amount, o.availability = amountOf(amount), availabilityOf(stock); o != (offer{}) {
		c.offers = []offer{o}
	}
	return c
}

func (t thing) isOffered() bool { return t.Has("offers") || t.Has("hasVariant") }

func claimOf(product spider.Selection) claim {
	c := claim{
		name:        plain(product.Text("name")),
		sku:         scalar(product, "sku"),
		gtin:        scalar(product, "gtin13", "gtin", "gtin12", "gtin14", "gtin8", "isbn"),
		brand:       plain(scalar(product, "brand", "brand.name", "manufacturer", "manufacturer.name")),
		image:       scalar(product, "image", "image.url", "image.contentUrl"),
		description: plain(scalar(product, "description")),
	}
	c.addOffers(product, c.sku, 0)
	for variant := range product.JSON("hasVariant") {
		if len(c.offers) >= maxOffers {
			break
		}
		c.addOffers(variant, scalar(variant, "sku"), 0)
		c.image = cmp.Or(c.image, scalar(variant, "image", "image.url"))
	}
	c.id = scalar(product, "productID", "productGroupID")
	return c
}

// addOffers reads the offers of a product, and those within an AggregateOffer.
func (c *claim) addOffers(of spider.Selection, sku string, depth int) {
	count := len(c.offers)
	for s := range of.JSON("offers") {
		if len(c.offers) >= maxOffers {
			return
		}
		if isObject(s) {
			if c.addOffer(s, sku); depth == 0 {
				c.addOffers(s, sku, 1)
			}
		}
	}
	if depth == 0 && len(c.offers) == count && of.Has("price") { // as templates that lack the Offer have it
		c.addOffer(of, sku)
	}
}

func (c *claim) addOffer(s spider.Selection, sku string) {
	o := offer{
		amount:       amountOf(scalar(s, "price")),
		currency:     scalar(s, "priceCurrency", "priceSpecification.priceCurrency"),
		availability: availabilityOf(scalar(s, "availability")),
		sku:          cmp.Or(scalar(s, "sku"), sku),
	}
	for specification := range s.JSON("priceSpecification") {
		if o.amount == "" && isObject(specification) && !isFormerType(scalar(specification, "priceType")) {
			o.amount = amountOf(scalar(specification, "price"))
		}
	}
	if o.amount == "" {
		o.amount = amountOf(scalar(s, "lowPrice"))
		c.isRange = c.isRange || o.amount != "" && o.amount != amountOf(scalar(s, "highPrice"))
	}
	c.gtin = cmp.Or(c.gtin, scalar(s, "gtin13", "gtin", "gtin12"))
	c.offers = append(c.offers, o)
}

func isFormerType(priceType string) bool {
	return slices.Contains([]string{"ListPrice", "StrikethroughPrice", "MSRP", "SRP"}, jsonld.ShortName(priceType))
}

func isObject(s spider.Selection) bool { return page.Selection(s).Language() != page.CSS }

// scalar returns the first text or number at any of the paths.
func scalar(object spider.Selection, paths ...string) string {
	for _, path := range paths {
		if match, _ := object.JSON(path).First(); !isObject(match) {
			if text := strings.TrimSpace(match.String()); text != "" {
				return text
			}
		}
	}
	return ""
}

// plain returns a declared text without the markup, entities and escapes that templates leave in it.
func plain(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil && strings.Contains(text, "%20") && !hasSpace(text) {
		text = decoded
	}
	if strings.Contains(text, "<") {
		text = tags.ReplaceAllString(text, " ")
	}
	return strings.Join(strings.Fields(dom.DecodeEntities(text)), " ")
}

var tags = regexp.MustCompile(`(?is)<(?:style|script)\b.*?(?:</(?:style|script)>|$)|</?[a-z][^<>]*>`)

func (e *evidence) openGraph() claim {
	tag := func(names ...string) (content string) {
		for _, name := range names {
			content = cmp.Or(content, e.meta["product:"+name], e.meta["og:"+name], e.meta["og:product:"+name])
		}
		return content
	}
	c := claim{
		name:        plain(tag("title")),
		sku:         tag("retailer_item_id", "sku", "retailer_part_no"),
		gtin:        tag("ean", "upc", "gtin"),
		brand:       plain(tag("brand")),
		image:       tag("image"),
		description: plain(cmp.Or(tag("description"), e.meta["description"])),
	}
	o := offer{
		amount:       cmp.Or(amountOf(tag("sale_price:amount")), amountOf(tag("price:amount"))),
		currency:     tag("price:currency"),
		availability: availabilityOf(tag("availability")),
	}
	if o != (offer{}) {
		c.offers = []offer{o}
	}
	return c
}
