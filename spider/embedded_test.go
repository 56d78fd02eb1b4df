package spider

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/internal/unwind"
)

// found returns the texts of the matches, or the error that ends the callback.
func found(markup, selector string) (texts string) {
	if err := unwind.Catch(func() error {
		texts = strings.Join(htmlPage(markup).Texts(selector), "|")
		return nil
	}); err != nil {
		return err.Error()
	}
	return texts
}

// oneProduct is the same in each syntax.
var oneProduct = map[string]string{
	"JSON-LD": `<script type=application/ld+json>[{"@type": "Product", "name": "Tea pot", "brand": {"@id": "#acme"},
		"image": "http://shop.test/pot.png", "offers": [{"@type": "Offer", "price": "5.50"}, {"price": "7"}]},
		{"@id": "http://shop.test/dir/page#acme", "name": "Acme"}]</script>`,
	"microdata": `<div itemscope itemtype="https://schema.org/Product" itemref="far"><h1 itemprop=name>Tea
		<b>pot</b></h1><link itemprop=brand href="#acme"><i itemprop=sku></i>
		<p itemprop=offers itemscope itemtype=http://schema.org/Offer><b itemprop=price content=5.50>5,50 €</b>
		<p itemprop=offers itemscope><data itemprop=price value=7>seven</data></div>
		<p id=far><img itemprop=image src=data:, data-src=/pot.png>
		<p itemscope itemid="#acme"><b itemprop=name>Acme</b>`,
	"RDFa": `<meta property=og:title content=Shop><div vocab="https://schema.org/" typeof=Product>
		<h1 property=schema:name>Tea pot</h1><i property=brand resource="#acme"></i><img property=image src=/pot.png>
		<p property=offers typeof=Offer><b property=price content=5.50>5,50 €</b></p>
		<div rel=schema:offers><p typeof=""><b property=price>7</b></div></div>
		<p typeof=Brand resource="#acme"><b property=name>Acme</b>`,
}

func TestSchemaReadsEverySyntaxAlike(t *testing.T) {
	for syntax, markup := range oneProduct {
		for selector, want := range map[string]string{
			"schema:Product.name": "Tea pot", "schema:product.offers.price": "5.50|7", "schema:Offer.price": "5.50",
			"schema:Product.offers.1.price": "7", "schema:Product.image": "http://shop.test/pot.png",
			"schema:Product.brand.name": "Acme", "schema:Product.sku": "", "schema:Book": "",
			"schema:*.name": "Tea pot|Acme",
		} {
			assert.Equal(t, want, found(markup, selector), "%s in %s", selector, syntax)
		}
		product, _ := htmlPage(markup).Find("schema:Product").First()
		assert.Equal(t, "Acme", product.Text("brand.name"), syntax)
	}
}

func TestSchemaTakesTheFirstSyntaxThatMatches(t *testing.T) {
	both := oneProduct["JSON-LD"] + `<p itemscope itemtype=Product><b itemprop="name sku">P1</b>`
	assert.Equal(t, "Tea pot", found(both, "schema:Product.name"))
	assert.Equal(t, "P1", found(both, "schema:Product.sku"))

	const broken = `<script type=application/ld+json>{"@type": "Product", "name": 1 2}</script>`
	assert.Contains(t, found(broken, "schema:Product.name"), "a JSON-LD block is not JSON")
	assert.Equal(t, "Tea pot", found(broken+oneProduct["RDFa"], "schema:Product.name"))
}

func TestSchemaWithinAMatch(t *testing.T) {
	var names []string
	for card := range htmlPage(`<ul itemscope><li itemprop=item itemscope itemtype=Product><b itemprop=name>a</b>
		<li itemprop=item itemscope itemtype=Product><b itemprop=name>b</b>`).CSS("li") {
		names = append(names, card.Texts("schema:Product.name")...)
	}
	assert.Equal(t, []string{"a", "b"}, names)
}

func TestMicrodataThatRepeatsItself(t *testing.T) {
	const cycle = `<p itemscope itemtype=A itemref=b></p><p id=b itemprop=b itemscope itemref=c></p>
		<p id=c itemprop=c itemscope itemref=b><i itemprop=name>end</i>`
	assert.Equal(t, "end", found(cycle, "schema:A.b.c.name"))

	for _, markup := range []string{
		strings.Repeat(`<div itemscope itemtype=A itemprop="a b c d">`, 30),
		strings.Repeat(`<p itemscope itemtype=A itemref=x></p>`, 1000) + `<p id=x>` + strings.Repeat("<br>", 1000),
		`<div itemscope itemtype=A>` + strings.Repeat(`<div itemprop=a>`, 400) + strings.Repeat("text ", 2000),
	} {
		assert.Contains(t, found(markup, "schema:A"), "repeats so much of the page")
	}
}

var scripts = []struct{ script, selector, want string }{
	{`window.shop = {"a": [1, 2]};`, "shop.a", "1|2"},
	{`var x = 1, shop = {a: 'b'}, y = 2`, "window.shop.a", "b"},
	{"self['shop'] = {a: !0}\nrun()", "shop.a", "true"},
	{`(function () { const shop = JSON.parse('{"a": 5}') })()`, "shop.a", "5"},
	{`shop = "{\"a\": 5}"`, "shop.a", "5"},
	{`window.shop = window.shop || {}; shop.cart = {}; shop.cart = {n: 3}; shop.name = 'Tea'`, "shop.cart", `{"n":3}`},
	{`shop.name = 'Tea'`, "shop.name", "Tea"},
	{`shop = {n: 1}; shop = {n: 2}`, "shop.n", "1|2"},
	{`shop.push({n: 1}, {n: 2}); shop.push(arguments); shop.push({n: 3})`, "shop.#.n", "1|2|3"},
	{"x = /'/; y = 4 / 2 // shop = 1\n z = 'shop = 2'; a.shop = 3; shopping = 4; shop == 5; shop = 6", "shop", "6"},
	{`shop = {n: 1}`, "other", ""},
	{`shop = #`, "shop", ""},
	{`shop = {n: 1, at: new Date()}`, "shop.n", `the page's shop cannot be read: "new Date()" is not a literal; ` +
		"pick out the data with a regular expression"},
}

func TestState(t *testing.T) {
	for _, c := range scripts {
		assert.Equal(t, c.want, found("<script>"+c.script+"</script>", "state:"+c.selector), c.script)
	}
	const next = `<script id=__NEXT_DATA__ type=application/json>{"props": {"books": [{"id": 1}, {"id": 2}]}}</script>`
	assert.Equal(t, "1|2", found(next, "state:__NEXT_DATA__.props.books.#.id"))
	assert.Equal(t, []string{"1", "2"}, htmlPage(next).Find("state:__NEXT_DATA__.props.books").JSON("id").Texts())
}

func TestPrefixesLeaveOtherSelectorsAlone(t *testing.T) {
	assert.Equal(t, "NY", typedPage("text/xml", "<a><state>NY</state></a>").Text("state::text"))
	assert.Equal(t, "Tea", typedPage("application/json", `{"schema:name": "Tea"}`).Text("schema:name"))
	for selector, want := range map[string]string{
		"schema:": "name a type", "schema:Product name": "name a type", "state:": "name a variable",
		"state:a.b[0]": "gjson's syntax",
	} {
		_, err := Compile(selector)
		assert.ErrorContains(t, err, want)
	}
}

// FuzzEmbedded checks that what is found in any script or markup is JSON.
func FuzzEmbedded(f *testing.F) {
	for _, c := range scripts {
		f.Add("<script>" + c.script)
	}
	for _, markup := range oneProduct {
		f.Add(markup)
	}
	f.Fuzz(func(t *testing.T, markup string) {
		for _, selector := range []string{"state:shop", "schema:*"} {
			_ = unwind.Catch(func() error {
				for match := range htmlPage(markup).Find(selector) {
					require.NoError(t, match.Decode(new(json.RawMessage)))
				}
				return nil
			})
		}
	})
}
