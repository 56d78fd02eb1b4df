package cli

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/spider"
)

// An echoBrowser shows, as each page's title, what it was asked for.
type echoBrowser struct {
	config browserConfig
	closed bool
}

func (*echoBrowser) Tabs() int { return 1 }

func (b *echoBrowser) Close() error {
	b.closed = true
	return nil
}

func (b *echoBrowser) Render(_ context.Context, res *spider.Response, how spider.Render) (*spider.Response, error) {
	body := fmt.Append(nil, "<title>", how.WaitFor)
	for _, step := range how.Steps {
		body = fmt.Appendf(body, " %s/%t/%d", step.Click, step.Scroll, min(step.Times, 99))
	}
	body = fmt.Appendf(body, " %d %v</title>", b.config.Tabs, b.config.Timeout)
	return &spider.Response{Status: res.Status, Header: res.Header, Body: body}, nil
}

func TestRenderFlagsReachTheBrowser(t *testing.T) {
	url, _ := servePages(t, map[string]string{"/": "<title>plain</title>"})
	for _, command := range []string{"site", "fetch"} {
		browser := new(echoBrowser)
		option := Browser(func(config browserConfig) (*echoBrowser, error) {
			browser.config = config
			return browser, nil
		})
		assert.Contains(t, runCLI(t, option, command, url).stdout, "plain")
		browser.closed = false
		r := runCLI(t, option, command, url,
			"--render", "--wait-for=.a", "--click=.more", "--scroll=3", "--tabs=2", "--render-timeout=9s")
		assert.Contains(t, r.stdout, ".a .more/false/99 /true/3 2 9s", r.stderr)
		assert.True(t, browser.closed)
	}
}

func TestRenderIsRefusedBeforeAnyRequest(t *testing.T) {
	url, requests := servePages(t, map[string]string{"/": "<title>plain</title>"})
	missing := Browser(func(browserConfig) (*echoBrowser, error) { return nil, errors.New("install it") })
	for _, c := range []struct {
		option     Option
		flag, want string
	}{
		{nil, "--render", "cli.Browser(render.New)"},
		{missing, "--render", "install it"},
		{missing, "--wait-for=p", "add --render"},
	} {
		r := runCLI(t, c.option, "site", url, c.flag)
		assert.Equal(t, exitUsage, r.code)
		assert.Contains(t, r.stderr, c.want)
	}
	assert.Zero(t, requests.Load())
	assert.Zero(t, runCLI(t, missing, "site", url).code, "a crawl that renders nothing needs no browser")
}
