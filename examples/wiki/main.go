// Wiki reads each page of a DokuWiki that its user may see, with the page's source text.
//
//	WIKI_PASSWORD=… go run ./examples/wiki -a url=ADDRESS -a user=NAME
package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/form"
)

func main() {
	cli.Main(spider.WithArgs("wiki", newSpider),
		cli.For("wiki", func(_ Args, c *engine.Config) { c.PerHost = 2 })) // PHP locks a session for each request
}

// Args are the spider's arguments.
type Args struct {
	URL      string `arg:"url,required" help:"the wiki's folder, where doku.php is"`
	User     string `arg:"user,required"`
	Password string `arg:"password,required" env:"WIKI_PASSWORD"`
}

func newSpider(args Args) (*spider.Spider[Page], error) {
	args.URL = strings.TrimSuffix(args.URL, "/") + "/doku.php"
	return spider.New("wiki", Index{}, Article{}).
		StartAt(args.URL + "?do=index").
		StayLoggedIn(spider.Login{
			// A guest gets status 200 and an index with fewer pages, so only the menu tells.
			LoggedOut: func(res *spider.Response) bool { return res.Has("li.action.login") },
			LogIn:     args.logIn,
		}), nil
}

func (args Args) logIn(ctx context.Context, _ string) error {
	page, err := spider.Fetch(ctx, spider.Request{URL: args.URL + "?do=login"})
	if err != nil {
		return err
	}
	req, err := form.Find(page, "#dw__login").Set("u", args.User).Set("p", args.Password).Submit()
	if err != nil {
		return err
	}
	page, err = spider.Fetch(ctx, req)
	if page != nil && page.Has("#dw__login") {
		return fmt.Errorf("log in as %s: %s", args.User, page.Text("div.error"))
	}
	return err
}

// A Page is the item.
type Page struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Source string `json:"source"`
}

// Index is the callback for the wiki's index, which shows one namespace at a time.
type Index struct{}

// Parse follows the namespaces and the pages.
func (Index) Parse(_ context.Context, res *spider.Response, out *spider.Out[Page]) error {
	for link := range res.Links("#index__tree a.idx_dir") {
		out.Follow(link, Index{})
	}
	for link := range res.CSS("#index__tree a.wikilink1") {
		out.Follow(link.Attr("", "href"), Article{ID: link.Attr("", "data-wiki-id")})
	}
	return nil
}

// Article is the callback for a page.
type Article struct{ ID string }

// Parse joins the page and its source into one item.
func (a Article) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Page]) error {
	source, err := spider.Fetch(ctx, spider.Request{URL: "?do=export_raw&id=" + url.QueryEscape(a.ID)})
	if err != nil {
		return err
	}
	title := res.Text(".page h1")
	if title == "" {
		spider.Count(ctx, "untitled")
		spider.Log(ctx).Info("the page has no heading")
	}
	out.Item(Page{ID: a.ID, Title: title, Source: string(source.Body)})
	return nil
}
