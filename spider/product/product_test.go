package product_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/spider/product"
)

const (
	title  = `<title>Blue tea pot | Shop</title><h1>Blue tea pot</h1>`
	button = `<button>Add to cart</button>`
)

// cards are a row of other products, each cheaper than the page's own.
var cards = "<ul>" + versus.Repeat(4, `<li><a href=/{n}><img src={n}.png>Cup {n}</a><b class=price>$1.0{n}</b>
	<p>SKU: CUP{n}</p>`+button) + "</ul>"

func declared(properties string) string {
	return `<script type=application/ld+json>{"@type": "Product", "name": "Blue tea pot", ` + properties + `}</script>`
}

func read(markup string) (product.Product, bool) {
	return product.Read(page("https://shop.test/p/774411", markup))
}

func ExampleRead() {
	res := page("https://shop.test/pot", `<h1>Blue tea pot</h1> <p>Item no. TP-7</p>
		<p><del>£30.00</del> <b>£24.50</b></p> <button>Add to basket</button>`)
	if p, ok := product.Read(res); ok {
		fmt.Println(*p.Name, *p.Price, *p.Currency, *p.SKU, *p.Availability, p.Brand)
	}
	// Output: Blue tea pot 24.5 GBP TP-7 InStock <nil>
}

func TestSourcesAreJoined(t *testing.T) {
	got, ok := read(`<meta property=og:image content=/pot.png>` +
		declared(`"description": "<p>Holds &amp;amp; pours"`) +
		`<div itemscope itemtype=https://schema.org/Product>` + title + `<b itemprop=brand>Acme</b>
		<p itemprop=offers itemscope><meta itemprop=priceCurrency content=CAD><link itemprop=availability
		href=https://schema.org/SoldOut></div><p class=price>$24.50<table><tr><th>EAN<td>4006381333931</table>
		<script>track({item_name: 'Blue tea pot', sku: 'TP-7'})</script>` + cards)
	require.True(t, ok)
	item, err := json.Marshal(got)
	require.NoError(t, err)
	assert.JSONEq(t, `{"url": "https://shop.test/p/774411", "name": "Blue tea pot", "price": 24.5, "currency": "CAD",
		"availability": "OutOfStock", "sku": "TP-7", "gtin": "4006381333931", "brand": "Acme",
		"image": "https://shop.test/pot.png", "description": "Holds & pours"}`, string(item))
}

func TestPageThatOnlyItsScriptsFill(t *testing.T) {
	got, ok := read(`<title>Blue tea pot | Shop</title><div id=app></div><script type=application/json>{"props": {
		"product": {"name": "Blue tea pot", "price": "24.00", "currency": "EUR", "inStock": false,
		"brand": {"name": "Acme"}, "related": [{"name": "Cup", "price": 3.5}]}}}</script>`)
	require.True(t, ok)
	assert.Equal(t, []string{"Blue tea pot", "24", "EUR", "OutOfStock", "Acme"},
		[]string{text(got.Name), text(got.Price), text(got.Currency), text(got.Availability), text(got.Brand)})
}

var prices = map[string]string{
	`<p class=price>1.299,00 €`:                                              "1299 EUR",
	`<p class=price>1 299 Kč`:                                                "1299 CZK",
	`<p class=price>KWD 1.250`:                                               "1.25 KWD",
	`<p class=price>售价48元`:                                                   "48 元",
	`<p class=price><i>£</i><b>19</b><sup>99</sup>`:                          "19.99 GBP",
	`<p class=price><b>19</b><i>€99</i>`:                                     "19.99 EUR",
	`<p><b class=price>$25</b><i>12 reviews</i>`:                             "25 $",
	`<p class=price>5,50 – 7,00 €`:                                           "5.5 EUR",
	`<p class=price><s>$30</s> $24`:                                          "24 $",
	`<p><b class=old-price>$30</b> <b class=price>$24</b>`:                   "24 $",
	`<p>Was $30, now $24`:                                                    "24 $",
	`<p class=retail-price>$30`:                                              "30 $",
	`<p class=price>Save $6<p class=price>$2 / kg<p class=price>$24`:         "24 $",
	`<p>Free shipping over $50<p>$4 per month<p>$24`:                         "24 $",
	`<p class="price print-only">$30<p class=price>$24`:                      "24 $",
	`<div class=related><p class=price>$3</div><p>$24`:                       "24 $",
	cards + `<p>$24`:                                                         "24 $",
	cards:                                                                    " ",
	`<p class=price><s>$30</s>`:                                              " ",
	declared(`"offers": {"price": 30}`) + `<s>$30</s>`:                       " ",
	`<p class=price>$0.00`:                                                   " ",
	`<script>s = {"name": "Blue tea pot", "price": 2450}</script>`:           " ",
	`<script>s = {"name": "Red mug", "price": 24.5}</script>`:                " ",
	`<script>s = [{price: {value: 24.5}, title: "Blue tea pot"}]</script>`:   "24.5 ",
	`<meta property=product:price:amount content=24.50>`:                     "24.5 ",
	`<meta itemprop=price content=24.50><i itemprop=priceCurrency>eur</i>`:   "24.5 EUR",
	declared(`"offers": {"price": 30}`) + `<p class=price><s>$30</s> $24`:    "24 $",
	declared(`"offers": {"price": 2450}`) + `<p class=price>$24.50`:          "24.5 $",
	declared(`"offers": [{"price": 30}, {"price": 24}]`) + `<p>$24`:          "24 $",
	declared(`"offers": {"lowPrice": "24", "priceCurrency": "AUD"}`) + cards: "24 AUD",
	declared(`"hasVariant": [{"offers": {"priceSpecification": [{"price": 30, "priceType": "ListPrice"},
		{"price": 24}]}}]`): "24 ",
}

func TestPrice(t *testing.T) {
	for markup, want := range prices {
		got, ok := read(title + `<p>SKU: TP-7</p><div>` + markup + `</div>` + button)
		assert.True(t, ok, markup)
		assert.Equal(t, want, text(got.Price)+" "+text(got.Currency), markup)
	}
}

func TestADeclaredPriceWithThreeDecimals(t *testing.T) {
	for _, c := range []struct{ price, currency, shown, want string }{
		{`19.995`, "USD", "$20.00", "20"},
		{`"24.000"`, "USD", "$24", "24"},
		{`"1.299"`, "EUR", "1.299,00 €", "1299"},
		{`"12.500"`, "KWD", "", "12.5"},
		{`"19.990"`, "clp", "", "19990"},
		{`"1,299"`, "USD", "", "1299"},
		{`0.125`, "USD", "", "0.125"},
		{`"24.000"`, "USD", "", ""},
		{`"1.299"`, "", "", ""},
	} {
		offer := declared(fmt.Sprintf(`"offers": {"price": %s, "priceCurrency": %q}`, c.price, c.currency))
		got, ok := read(offer + title + `<p>SKU: TP-7<p class=price>` + c.shown + `</p>` + button)
		assert.True(t, ok, c)
		assert.Equal(t, c.want, text(got.Price), c)
	}
	got, _ := read(title + `<p>SKU: TP-7</p><script>s = {"name": "Blue tea pot", "price": 19.995}</script>` + button)
	assert.Nil(t, got.Price)
}

func TestSKU(t *testing.T) {
	for markup, want := range map[string]string{
		`<p>Art.-Nr. 12.345`:                                                               "12.345",
		`<p>Item #A-17 | Colour: blue`:                                                     "A-17",
		`<dl><dt>Код товара:<dd>5521</dl>`:                                                 "5521",
		`<p class=product-code>TP7`:                                                        "TP7",
		`<input type=hidden name=product value=774411>`:                                    "774411",
		`<script>config = {productSku: "TP7"}</script>`:                                    "TP7",
		declared(`"sku": "SKU: TP7"`):                                                      "TP7",
		declared(`"sku": "row-9"`) + `<p>Product code: TP7`:                                "TP7",
		declared(`"offers": [{"price": 30, "sku": "BIG"}, {"price": 24, "sku": "SMALL"}]`): "SMALL",

		`<p>Manufacturer product number: M55`:                 "",
		`<p>SKU: N/A`:                                         "",
		`<p>SKU: A1<p>SKU: A2<p>SKU: A3`:                      "",
		`<script>all = [{sku: "A11"}, {sku: "A22"}]</script>`: "",
		cards: "",
	} {
		got, ok := read(title + `<p class=price>$24</p>` + button + markup)
		assert.True(t, ok, markup)
		assert.Equal(t, want, text(got.SKU), markup)
	}
}

func TestAvailability(t *testing.T) {
	for markup, want := range map[string]product.Availability{
		button: product.InStock,
		`<button disabled>Add to cart</button><p>Sold out`:                                  product.OutOfStock,
		`<p>Derzeit nicht verfügbar.` + cards:                                               product.OutOfStock,
		`<p hidden>Sold out<p>In stock`:                                                     product.InStock,
		`<select><option>XL, sold out</select>`:                                             "",
		declared(`"offers": [{"availability": "OutOfStock"}, {"availability": "InStock"}]`): product.InStock,
	} {
		got, ok := read(title + `<p class=price>$24<p>SKU: TP7</p>` + markup)
		assert.True(t, ok, markup)
		assert.Equal(t, string(want), text(got.Availability), markup)
	}
}

func TestWrongCheckDigitIsNoGTIN(t *testing.T) {
	got, _ := read(title + declared(`"gtin13": "4006381333932", "offers": {"price": 5}`))
	require.NotNil(t, got.Price)
	assert.Nil(t, got.GTIN)
}

func TestOtherPagesGiveNoProduct(t *testing.T) {
	const listing = `<title>Kitchen</title><h1>Kitchen</h1>`
	for _, markup := range []string{
		"",
		listing + cards,
		listing + `<p>Sort by</p>` + cards + `<script type=application/ld+json>[` +
			versus.Repeat(4, `{"@type": "Product", "name": "Cup {n}", "offers": {"price": 1}},`) + `]</script>`,
		listing + cards + `<script type=application/ld+json>{"@type": "Product", "name": "Kitchen",
			"offers": {"@type": "AggregateOffer", "lowPrice": 1, "highPrice": 90}}</script>`,
		listing + cards + declared(`"sku": "TP7", "offers": {"price": 1, "availability": "InStock"}`),
		`<h1>Our trip to Kyoto</h1><p>It rained.` + declared(`"offers": {"price": 1, "availability": "InStock"}`),
		`<h1>Tea sales rise</h1><p>They reached $10.5 billion.`,
	} {
		_, ok := read(markup)
		assert.False(t, ok, markup)
	}
	res := page("https://shop.test/", `{"name": "Blue tea pot", "price": 5}`)
	res.Header.Set("Content-Type", "application/json")
	_, ok := product.Read(res)
	assert.False(t, ok)
}

// TestAnyMarkupGivesAnItemThatCanBeWritten joins the pieces that the rules look for in any order.
func TestAnyMarkupGivesAnItemThatCanBeWritten(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		title, button, cards, "<p class=price>", "<b>", "</b>", "<s>", "<sup>", "<script>", "</script>", "<h1>", "19", "99",
		"000", "١٢", ".", ",", " ", "-", "–", "€", "$", "元", "/", ":", "：", "#", "SKU", "Was", "{", "}", `"`, `\`,
		`name: "Blue tea pot"`, "price: ", declared(`"offers": {"price": 19}`), "<i itemprop=price>",
	})
	rapid.Check(t, func(t *rapid.T) {
		got, _ := read(strings.Join(rapid.SliceOfN(pieces, 10, 40).Draw(t, "pieces"), ""))
		_, err := json.Marshal(got)
		require.NoError(t, err)
	})
}

// FuzzRead checks that any page gives an item that can be written.
func FuzzRead(f *testing.F) {
	for markup := range prices {
		f.Add(title + markup + button)
	}
	f.Fuzz(func(t *testing.T, markup string) {
		got, _ := read(markup)
		_, err := json.Marshal(got)
		require.NoError(t, err)
	})
}
