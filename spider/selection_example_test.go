package spider_test

import (
	"fmt"
	"net/http"

	"github.com/trawl/trawl/spider"
)

// served makes by hand the response that a crawl would give to a callback.
func served(contentType, body string) *spider.Response {
	return &spider.Response{
		URL:    "https://shop.test/books/",
		Header: http.Header{"Content-Type": {contentType}},
		Body:   []byte(body),
	}
}

const shelf = `<title>Books</title>
<div class="book"><h2><a href="dune">Dune</a></h2><p class="price">Now £9.99</p></div>
<div class="book"><h2><a href="emma">Emma</a></h2><p class="price">Now £4.50</p><p class="sold-out"></p></div>
<ul><li class="next"><a href="?page=2#top">Next</a></ul>
<script>var shop = {"open": true, "tills": [1, 2]};</script>`

func ExampleResponse_CSS() {
	res := served("text/html", shelf)
	for book := range res.CSS(".book") {
		fmt.Println(book.Text("h2"), book.Attr("a", "href"), book.Has(".sold-out"))
	}
	// Output:
	// Dune dune false
	// Emma emma true
}

func ExampleResponse_Links() {
	res := served("text/html", shelf)
	for link := range res.Links("h2 a, li.next") {
		fmt.Println(link)
	}
	// Output:
	// https://shop.test/books/dune
	// https://shop.test/books/emma
	// https://shop.test/books/?page=2
}

func ExampleMatches() {
	res := served("text/html", shelf)
	fmt.Println(res.CSS(".price").Re(`£([\d.]+)`).Texts())
	fmt.Println(res.XPath("//div[h2='Emma']").CSS("a::attr(href)").Text())
	fmt.Println(res.CSS("script").Re(`shop = (\{.*\});`).JSON("tills").Texts())
	// Output:
	// [9.99 4.50]
	// emma
	// [1 2]
}

func ExampleResponse_JSON() {
	res := served("application/json", `{"books": [{"title": "Dune", "by": {"name": "Herbert"}}], "next": null}`)
	for book := range res.JSON("books") {
		fmt.Println(book.Text("title"), book.Text("by.name"))
	}
	fmt.Println(res.Has("next"))
	// Output:
	// Dune Herbert
	// false
}

func ExampleResponse_XPath() {
	res := served("application/rss+xml", `<rss xmlns:dc="http://purl.org/dc/elements/1.1/"><channel>
		<item><title>Dune is in</title><dc:creator>Ann</dc:creator></item>
	</channel></rss>`)
	for item := range res.XPath("//item") {
		fmt.Println(item.Text("title"), "by", item.XPath("dc:creator").Text())
	}
	// Output: Dune is in by Ann
}

func ExampleCompile() {
	titles, err := spider.Compile("xpath://h2")
	if err != nil {
		panic(err)
	}
	fmt.Println(titles.In(served("text/html", shelf).Root()).Texts())
	// Output: [Dune Emma]
}

func ExampleMatches_Decode() {
	res := served("text/html", `<script id="__NEXT_DATA__" type="application/json">
		{"props": {"book": {"title": "Dune", "pages": 412}}}</script>
		<p itemscope itemtype="https://schema.org/Product"><b itemprop="sku">B-7</b></p>`)
	var book struct {
		Title string
		Pages int
	}
	err := res.Find("state:__NEXT_DATA__.props.book").Decode(&book)
	fmt.Println(book, res.Text("schema:Product.sku"), err)
	// Output: {Dune 412} B-7 <nil>
}
