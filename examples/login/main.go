// Login reads the offers that the practice site shows only to members. It logs in before the crawl starts, and again
// whenever the session has ended.
//
//	crawl demo --serve
//	SHOP_PASSWORD=practice go run ./examples/login -a url=ADDRESS
package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/form"
)

func main() { cli.Main(spider.WithArgs("login", newSpider)) }

// Args are the spider's arguments.
type Args struct {
	URL      string `arg:"url,required" help:"the address of the practice site"`
	Username string `default:"reader"`
	Password string `arg:"password,required" env:"SHOP_PASSWORD"`
}

func newSpider(args Args) (*spider.Spider[Offer], error) {
	args.URL = strings.TrimSuffix(args.URL, "/")
	return spider.New("login", Offers{}).
		StartAt(args.URL + "/members").
		OnOpen(args.logIn).
		StayLoggedIn(spider.Login{
			LoggedOut: func(res *spider.Response) bool { return res.Header.Get("Location") == "/login" },
			LogIn:     func(ctx context.Context, _ string) error { return args.logIn(ctx) },
		}), nil
}

// logIn submits the site's form, which carries a token that must match a cookie.
func (args Args) logIn(ctx context.Context) error {
	page, err := spider.Fetch(ctx, spider.Request{URL: args.URL + "/login"})
	if err != nil {
		return err
	}
	req, err := form.Find(page, "#login").Set("username", args.Username).Set("password", args.Password).Submit()
	if err != nil {
		return err
	}
	req.AcceptStatus = []int{http.StatusForbidden} // to read the site's reason
	page, err = spider.Fetch(ctx, req)
	if err == nil && page.Has("#login") {
		err = fmt.Errorf("log in as %s: %s", args.Username, page.Text(".error"))
	}
	return err
}

// An Offer is the item.
type Offer struct {
	Title string        `json:"title" column:"Title"`
	URL   string        `json:"url" column:"Title" extract:"url"`
	Price extract.Price `json:"price" column:"Your price"`
}

// Offers is the callback for the members' page.
type Offers struct{}

// Parse emits each row of the table.
func (Offers) Parse(_ context.Context, res *spider.Response, out *spider.Out[Offer]) error {
	offers, err := extract.Rows[Offer](res, "table.offers")
	for _, offer := range offers {
		out.Item(offer)
	}
	return err
}
