package product_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testkit/versus"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/product"
)

func page(url, body string) *spider.Response {
	header := http.Header{"Content-Type": {"text/html; charset=utf-8"}}
	return &spider.Response{URL: url, Header: header, Body: []byte(body)}
}

// besideTree times the reading of some pages, their trees included, and the building of those alone.
func besideTree(b *testing.B, name string, pages ...*spider.Response) {
	for _, side := range []struct {
		name string
		run  func(*spider.Response)
	}{
		{"tree", func(res *spider.Response) { res.Root().Node() }},
		{"product", func(res *spider.Response) { product.Read(res) }},
	} {
		b.Run(name+"/"+side.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, res := range pages {
					side.run(&spider.Response{URL: res.URL, Header: res.Header, Body: res.Body})
				}
			}
		})
	}
}

func BenchmarkRealPages(b *testing.B) {
	var pages []*spider.Response
	for _, p := range labelledPages(b, "products") {
		pages = append(pages, p.load(b))
	}
	besideTree(b, "products", pages...)
}

// BenchmarkGrowth reads pages that are ten times as long, and nested ten times as deep.
func BenchmarkGrowth(b *testing.B) {
	const top = `<title>Tea pot</title><h1>Tea pot</h1><p class=price>$5.50<button>Add to cart</button>`
	const part = `<div class="part" itemscope itemtype=Product itemprop=isRelatedTo data-sku=P{n}><h2 itemprop=name>
		Tea pot {n}</h2><a href=/{n}><img src={n}.png></a><p class=price itemprop=price>${n}.99<p>SKU: P{n}</p>
		<button>Buy</button><script>items.push({name: "Tea pot", price: {n}})</script>`
	for _, size := range []struct {
		name  string
		scale int
	}{{"small", 1}, {"large", 10}} {
		besideTree(b, "long/"+size.name, page("https://shop.test/", top+versus.Repeat(500*size.scale, part+"</div>")))
		nested := versus.Repeat(48*size.scale, part) + strings.Repeat("</div>", 48*size.scale)
		besideTree(b, "deep/"+size.name, page("https://shop.test/", top+strings.Repeat(nested, 10)))
	}
}
