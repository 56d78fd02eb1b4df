package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

const sentence = "Süße Tees stehen hier im Regal. "

type shop struct {
	url      string
	requests atomic.Int64
	held     chan struct{} // gets a value when /held is asked for, and another when it is given up
}

func serveShop(t *testing.T) *shop {
	s := &shop{held: make(chan struct{}, 2)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		switch r.URL.Path {
		case "/":
			io.WriteString(w, `<html><title>Shop</title><a href="/gone">old</a><main>`)
			for _, name := range []string{"Tea", "Salt", "Rice"} {
				fmt.Fprintf(w, `<div class="product"><h2>%s</h2><span class="price">$3.50</span><a href="/%[1]s">more</a></div>`, name)
			}
		case "/Tea", "/Salt", "/Rice":
			fmt.Fprintf(w, "<html><title>%s</title><article><p>%s", r.URL.Path[1:], strings.Repeat(sentence, 2000))
		case "/held":
			s.held <- struct{}{}
			<-r.Context().Done()
			s.held <- struct{}{}
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

type numbers struct{}

func (numbers) Parse(context.Context, *spider.Response, *spider.Out[int64]) error { return nil }

// counter gives the numbers from its argument on.
func counter() spider.Recipe {
	type args struct {
		From  int64  `arg:"from,required"`
		Depth int64  `default:"1"`
		Key   string `env:"COUNTER_KEY"`
	}
	return spider.WithArgs("count up", func(a args) (*spider.Spider[int64], error) {
		return spider.New("count up", numbers{}).StartWith(func(_ context.Context, out *spider.Out[int64]) error {
			for i := range a.Depth {
				out.Item(a.From + i)
			}
			return nil
		}), nil
	})
}

type agent struct {
	t *testing.T
	*sdk.ClientSession
}

func connect(t *testing.T, allowPrivate bool) agent {
	config := service.Config{Spiders: []spider.Recipe{counter()}, Engine: engine.Config{AllowPrivate: allowPrivate}}
	in, toServer := io.Pipe()
	fromServer, out := io.Pipe()
	ended := make(chan error)
	go func() {
		err := Serve(context.Background(), config, in, out)
		out.Close()
		ended <- err
	}()
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &sdk.IOTransport{Reader: fromServer, Writer: toServer}, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		session.Close()
		assert.NoError(t, <-ended)
	})
	return agent{t, session}
}

func (a agent) try(name, args string) (text string, failed bool) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	require.NoError(a.t, err)
	text = result.Content[0].(*sdk.TextContent).Text
	assert.Less(a.t, len(text), pageSize+maxError)
	return text, result.IsError
}

// call returns the first page of an answer, and the items of all its pages.
func (a agent) call(name, format string, args ...any) (first gjson.Result, items []gjson.Result) {
	a.t.Helper()
	for text, failed := a.try(name, fmt.Sprintf(format, args...)); ; {
		require.False(a.t, failed, text)
		page := gjson.Parse(text)
		if items = append(items, page.Get("items").Array()...); !first.Exists() {
			first = page
		}
		if !page.Get("cursor").Exists() {
			return first, items
		}
		text, failed = a.try("more", `{"cursor": `+page.Get("cursor").Raw+"}")
	}
}

func joined(items []gjson.Result, field string) (text string) {
	for _, item := range items {
		text += item.Get(field).Str
	}
	return text
}

func TestTheToolsAndTheirArguments(t *testing.T) {
	t.Parallel()
	a, schemas := connect(t, true), map[string]any{}
	for tool, err := range a.Tools(t.Context(), nil) {
		require.NoError(t, err)
		schemas[tool.Name] = tool.InputSchema
	}
	text, err := json.Marshal(schemas)
	require.NoError(t, err)
	assert.JSONEq(t, `[["check", "count_up", "crawl", "more", "scrape", "suggest"], ["url"], "string", "array",
		["always_follow", "depth", "from", "max_items", "max_pages", "max_time"], "integer"]`, gjson.GetBytes(text,
		"[@keys,scrape.required,scrape.properties.url.type,crawl.properties.field.type,count_up.properties.@keys,count_up.properties.from.type]").Raw)

	first, items := a.call("count_up", `{"from": 9007199254740993, "depth": 3000}`)
	require.Len(t, items, 3000)
	assert.Equal(t, []string{"3000", "9007199254743992"}, []string{first.Get("total").Raw, items[2999].Raw})

	for call, want := range map[string]string{
		`scrape {}`: "needs the argument url", `scrape {"url": "file:///etc/hostname"}`: "refused",
		`crawl {"url": "http://127.0.0.1:1/", "webhook": "x"}`:    `no argument "webhook"`,
		`crawl {"url": "http://127.0.0.1:1/", "max_pages": 1001}`: "at most 1000",
		`count_up {"from": 1, "key": "x"}`:                        `no argument "key"`, `more {"cursor": "ABCDEFGH-1-0"}`: "unknown",
	} {
		name, args, _ := strings.Cut(call, " ")
		text, failed := a.try(name, args)
		assert.True(t, failed, call)
		assert.Contains(t, text, want, call)
	}
}

func TestAnAgentReadsASite(t *testing.T) {
	t.Parallel()
	a, site := connect(t, true), serveShop(t)
	_, parts := a.call("scrape", `{"url": "%s/Tea"}`, site.url)
	assert.Equal(t, 2000, strings.Count(joined(parts, "markdown"), strings.TrimSpace(sentence)))
	assert.Equal(t, "1/4", parts[0].Get("part").Str)

	suggestion, _ := a.call("suggest", `{"url": %q}`, site.url)
	_, products := a.call("scrape", `{"url": %q, %s`, site.url, suggestion.Get("args").Raw[1:])
	require.Len(t, products, 3)
	assert.Contains(t, products[2].Raw, "Rice")

	first, parts := a.call("crawl", `{"url": [%q], "markdown": true}`, site.url)
	assert.JSONEq(t, `[4, 4, {"status 404": 1}]`, first.Get("[total,pages,failed,incomplete]").Raw)
	assert.Equal(t, 6000, strings.Count(joined(parts, "markdown"), strings.TrimSpace(sentence)))
	first, _ = a.call("crawl", `{"url": %q, "max_pages": 1}`, site.url)
	assert.Contains(t, first.Get("incomplete").Str, "page limit")

	_, rows := a.call("check", `{"url": %q, "internal": true}`, site.url)
	assert.Equal(t, site.url+"/gone", joined(rows, "target"))
}

func TestPrivateAddressesAreRefused(t *testing.T) {
	t.Parallel()
	a, site := connect(t, false), serveShop(t)
	for _, name := range []string{"scrape", "crawl", "check", "suggest"} {
		text, failed := a.try(name, fmt.Sprintf(`{"url": %q}`, site.url))
		assert.True(t, failed, text)
		assert.Contains(t, text, "private", name)
	}
	assert.Zero(t, site.requests.Load())
}

func TestACancelledCallEndsItsDownload(t *testing.T) {
	t.Parallel()
	a, site := connect(t, true), serveShop(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-site.held; cancel() }()
	_, err := a.CallTool(ctx, &sdk.CallToolParams{Name: "scrape", Arguments: map[string]string{"url": site.url + "/held"}})
	require.ErrorIs(t, err, context.Canceled)
	<-site.held
}

func TestThePartsOfAnItemFitAPageAndLoseNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string {
			return strings.Repeat(rapid.StringN(0, 8, -1).Draw(t, label), rapid.IntRange(0, 3000).Draw(t, label+" times"))
		}
		want := map[string]any{"a": 1.0, "b": text("b"), "c": []any{text("c")}}
		item, err := json.Marshal(want)
		require.NoError(t, err)
		var parts []gjson.Result
		for _, part := range split(item) {
			require.LessOrEqual(t, len(part), pageSize)
			require.True(t, json.Valid(part))
			parts = append(parts, gjson.ParseBytes(part))
		}
		if whole := joined(parts, "json"); whole != "" {
			require.Equal(t, string(item), whole)
		} else {
			require.Equal(t, want["b"], joined(parts, "b"))
			require.Equal(t, want["c"], parts[len(parts)-1].Get("c").Value())
		}
	})
}
