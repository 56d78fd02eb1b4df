package main

import (
	"context"
	"fmt"

	"github.com/trawl/trawl/bench/features/shop"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/form"
	"github.com/trawl/trawl/spider/rules"
	"github.com/trawl/trawl/spider/sitemap"
)

type (
	Product = shop.Product
	Out     = spider.Out[Product]
)

type Args struct {
	Reader string `arg:"reader,required" help:"how to read the shop"`
	Origin string `arg:"origin,required" help:"the shop's address"`
}

func newSpider(args Args) (*spider.Spider[Product], error) {
	start := args.Origin + "/page/0"
	switch args.Reader {
	case "rules":
		rule := rules.Rule[Product]{Links: rules.Links{Allow: `/page/\d+$`}, Callback: Shelf{}, Follow: true}
		return rules.New("shop", []rules.Rule[Product]{rule}).StartAt(start), nil
	case "sitemap":
		options := sitemap.Options[Product]{Rules: []sitemap.Rule[Product]{{Match: "/page/", Callback: Shelf{}}}}
		return sitemap.New("shop", options).StartAt(args.Origin + "/sitemap.xml"), nil
	}
	callback, ok := map[string]spider.Callback[Product]{
		"css": CSS{}, "xpath": XPath{}, "regexp": Regexp{}, "json": JSON{}, "struct": Struct{}, "form": Form{},
		"markdown": Markdown{},
	}[args.Reader]
	if !ok {
		return nil, fmt.Errorf("there is no reader %q", args.Reader)
	}
	return spider.New("shop", callback).StartAt(start), nil
}

func follow(out *Out, links spider.Matches, callback spider.Callback[Product]) error {
	for link := range links.Links() {
		out.Follow(link, callback)
	}
	return nil
}

func emit(res *spider.Response, out *Out, link, name, price string) error {
	url, err := res.Resolve(link)
	if err == nil {
		out.Item(Product{URL: url, Name: name, Price: price})
	}
	return err
}

// Shelf reads the products and follows nothing.
type Shelf struct{}

func (Shelf) Parse(_ context.Context, res *spider.Response, out *Out) error {
	for card := range res.CSS("article.product") {
		if err := emit(res, out, card.Attr("h3 a", "href"), card.Text("h3 a"), card.Text(".price")); err != nil {
			return err
		}
	}
	return nil
}

type CSS struct{}

func (c CSS) Parse(ctx context.Context, res *spider.Response, out *Out) error {
	if err := (Shelf{}).Parse(ctx, res, out); err != nil {
		return err
	}
	return follow(out, res.CSS("a.more"), c)
}

type XPath struct{}

func (x XPath) Parse(_ context.Context, res *spider.Response, out *Out) error {
	for card := range res.XPath("//article[@class='product']") {
		link, name := card.XPath("h3/a/@href").Text(), card.XPath("h3/a").Text()
		if err := emit(res, out, link, name, card.XPath(".//span[@class='price']").Text()); err != nil {
			return err
		}
	}
	return follow(out, res.XPath("//a[@class='more']"), x)
}

type Regexp struct{}

func (r Regexp) Parse(_ context.Context, res *spider.Response, out *Out) error {
	headings, prices := res.Re(`<h3><a href="([^"]+)">([^<]+)`).Texts(), res.Re(`class="price">([^<]+)`).Texts()
	for i, price := range prices {
		if err := emit(res, out, headings[2*i], headings[2*i+1], price); err != nil {
			return err
		}
	}
	return follow(out, res.Re(`class="more" href="([^"]+)`), r)
}

type JSON struct{}

func (j JSON) Parse(_ context.Context, res *spider.Response, out *Out) error {
	for product := range res.JSON("products") {
		out.Item(Product{URL: product.Text("url"), Name: product.Text("name"), Price: product.Text("price")})
	}
	return follow(out, res.JSON("more"), j)
}

type Struct struct{}

func (s Struct) Parse(_ context.Context, res *spider.Response, out *Out) error {
	products, err := extract.All[Product](res, "article.product")
	if err != nil {
		return err
	}
	for _, product := range products {
		out.Item(product)
	}
	return follow(out, res.CSS("a.more"), s)
}

type Form struct{}

func (f Form) Parse(ctx context.Context, res *spider.Response, out *Out) error {
	browse := form.Find(res, "#browse")
	for _, shelf := range browse.Choices("shelf") {
		req, err := browse.Set("shelf", shelf).Submit()
		if err != nil {
			return err
		}
		out.Request(req, f)
	}
	return Shelf{}.Parse(ctx, res, out)
}

type Markdown struct{}

func (m Markdown) Parse(_ context.Context, res *spider.Response, out *Out) error {
	text, err := article.Markdown(res)
	if err != nil {
		return err
	}
	out.Item(Product{URL: res.URL, Name: text})
	return follow(out, res.CSS("a.more"), m)
}
