package site_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
	"github.com/trawl/trawl/spider/spidertest"
)

func heading(res *spider.Response) (string, error) {
	if !res.Has("h1") {
		return "", errors.New("no heading")
	}
	return "# " + res.Text("h1"), nil
}

func TestRecipe(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Write([]byte("<h1>Tea</h1><b>hot</b>"))
	}))
	defer server.Close()
	args := spider.Args{"url": {server.URL}, "field": {"b=b"}, "markdown": {"true"}, "sitemap": {"true"}}
	eng, err := engine.FromRecipe(site.Recipe{Markdown: heading}, args, engine.Config{AllowStartHosts: true})
	require.NoError(t, err)
	var items []any
	for item, err := range eng.Items(t.Context()) {
		require.NoError(t, err)
		items = append(items, item)
	}
	assert.Equal(t, []any{site.Item{{"url", server.URL + "/"}, {"b", "hot"}, {"markdown", "# Tea"}}}, items)
	assert.Equal(t, engine.Causes{"no sitemap": 1}, eng.Stats().Skipped)
}

func TestRecipeRefusesBadArguments(t *testing.T) {
	url, yes := []string{"shop.test"}, []string{"yes"}
	for want, args := range map[string]spider.Args{
		"url: it is required": {},
		`no argument "urls"`:  {"url": url, "urls": {"list.txt"}},
		"leave out one":       {"url": url, "markdown": yes, "each": {"p"}},
		"given twice":         {"url": url, "markdown": yes, "field": {"markdown=p"}},
	} {
		_, err := site.Recipe{Markdown: heading}.Build(args)
		assert.ErrorContains(t, err, want)
	}
}

func TestADownloadedLinkIsTriedAsAPageOnlyIfItIsNoFile(t *testing.T) {
	s, err := site.New(site.Options{
		URLs: []string{"shop.test"}, Fields: []string{"files[]=a.file::attr(href)"}, Files: []string{"files"},
		IsFile: func(_ context.Context, url string) bool { return strings.Contains(url, "/get") },
	})
	require.NoError(t, err)
	got := spidertest.Run(t, s, spidertest.Pages(map[string]string{
		"/": "<a class=file href=a.pdf></a><a class=file href=get></a><a class=file href=page></a><a href=get2></a>",
	}))
	var asked []string
	for _, req := range got.Requests {
		asked = append(asked, strings.TrimPrefix(req.URL, "https://shop.test"))
	}
	assert.Equal(t, []string{"/", "/page", "/get2"}, asked)
}

func TestAPageWithoutMarkdownIsLostButFollowed(t *testing.T) {
	s, err := site.New(site.Options{URLs: []string{"shop.test"}, Markdown: heading})
	require.NoError(t, err)
	got := spidertest.Run(t, s, spidertest.Pages(map[string]string{"/": "<a href=tea>", "/tea": "<h1>Tea"}),
		spidertest.MayFail())
	assert.ErrorContains(t, got.Err, "markdown: no heading")
	assert.Len(t, got.Items, 1)
	for _, req := range got.Requests {
		assert.True(t, req.HTMLOnly, req.URL)
	}
}
