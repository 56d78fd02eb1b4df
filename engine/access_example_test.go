package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider"
)

type MembersPage struct{}

func (MembersPage) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	out.Item(res.Text("h1"))
	return nil
}

// A spider that logs in whenever the site sends it to the log-in page.
func Example_stayLoggedIn() {
	shop := httptest.NewServer(practice.New())
	defer shop.Close()

	members := spider.New("members", MembersPage{}).StartAt(shop.URL + "/members")
	members.StayLoggedIn(spider.Login{
		LoggedOut: func(res *spider.Response) bool { return res.Header.Get("Location") == "/login" },
		LogIn: func(ctx context.Context, _ string) error {
			page, err := spider.Fetch(ctx, spider.Request{URL: shop.URL + "/login"})
			if err != nil {
				return err
			}
			fields := url.Values{"username": {"reader"}, "password": {"practice"}}
			fields.Set("csrf_token", page.Text("[name=csrf_token]::attr(value)"))
			_, err = spider.Fetch(ctx, spider.Request{
				URL: page.URL, Method: http.MethodPost, Body: []byte(fields.Encode()),
				Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
			})
			return err
		},
	})

	eng, err := engine.New(members, engine.Config{AllowStartHosts: true})
	if err != nil {
		panic(err)
	}
	for heading, err := range eng.Items(context.Background()) {
		fmt.Println(heading, err)
	}
	// Output: Members' offers <nil>
}
