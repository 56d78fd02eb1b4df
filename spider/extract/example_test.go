package extract_test

import (
	"fmt"

	"github.com/trawl/trawl/spider/extract"
)

func ExampleFrom() {
	type Book struct {
		URL    string        `json:"url" extract:"url"`
		Title  string        `json:"title" css:"h1"`
		Price  extract.Price `json:"price" css:".price"`
		Stock  int           `json:"stock" css:".stock" re:"(\\d+) left" default:"0"`
		Cover  string        `json:"cover" css:"img.cover" extract:"url"`
		Series *string       `json:"series" css:".series"`
		Tags   []string      `json:"tags" css:".tag"`
	}
	res := page(`<h1>The Sea</h1> <p class="price">1.234,50 €</p> <p class="stock">Only 3 left</p>
		<img class="cover" src="/sea.png"> <a class="tag">salt</a> <a class="tag">tides</a>`)
	book, err := extract.From[Book](res)
	fmt.Println(book, err)
	// Output: {https://shop.test/books/7 The Sea 1234.50 EUR 3 https://shop.test/sea.png <nil> [salt tides]} <nil>
}

func ExampleRows() {
	type Offer struct {
		Title string        `column:"Title"`
		Net   extract.Price `column:"Price Net"`
	}
	res := page(`<table id="offers">
		<tr><th rowspan="2">Title</th><th colspan="2">Price</th></tr>
		<tr><th>Net</th><th>Gross</th></tr>
		<tr><td>The Sea</td><td>£5.00</td><td>£6.00</td></tr>
	</table>`)
	offers, err := extract.Rows[Offer](res, "#offers")
	fmt.Println(offers, err)
	// Output: [{The Sea 5.00 GBP}] <nil>
}

func ExampleJSONLD() {
	res := page(`<script type="application/ld+json">
		{"@graph": [{"@type": "Product", "name": "The Sea", "offers": {"price": 5.5},}]}
	</script>`)
	products, err := extract.JSONLD(res, "Product")
	for product := range products {
		fmt.Println(product.Text("name"), product.Text("offers.price"), err)
	}
	// Output: The Sea 5.5 <nil>
}

func ExampleNewReader() {
	dates, _ := extract.NewReader(extract.AsDate, extract.Locale("de"))
	match, _ := page(`<p>5. März 2024</p>`).CSS("p").First()
	fmt.Println(dates.Read(match))
	// Output: 2024-03-05 00:00:00 +0000 UTC <nil>
}
