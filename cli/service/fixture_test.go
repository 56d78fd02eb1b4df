package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

const (
	token    = "test-token"
	patience = 60 * time.Second // only a failing test waits so long
	markup   = `<img src=x onerror="document.title='owned'">`
)

// A chain is a site whose page N links to the next, and the first also to one that is missing.
type chain struct {
	url string
	// release lets the page that the chain is held at answer.
	release func()
}

func serveChain(t *testing.T, pages, heldAt int) chain {
	gate := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if n == heldAt {
			select {
			case <-gate:
			case <-r.Context().Done():
				return
			}
		}
		next := min(n+1, pages-1)
		fmt.Fprintf(w, `<html><title>%d %s</title><a href="/missing"></a><a href="/%d"></a>`, n, markup, next)
	}))
	t.Cleanup(server.Close)
	return chain{server.URL + "/0", sync.OnceFunc(func() { close(gate) })}
}

type echoArgs struct {
	Words    []string `arg:"word"`
	Count    int64
	Loud     bool
	Password string `env:"ECHO_PASSWORD" json:"-"`
}

type noPage struct{}

func (noPage) Parse(context.Context, *spider.Response, *spider.Out[echoArgs]) error { return nil }

// echo gives its arguments as its only item.
func echo() spider.Recipe {
	return spider.WithArgs("echo", func(args echoArgs) (*spider.Spider[echoArgs], error) {
		return spider.New("echo", noPage{}).StartWith(func(_ context.Context, out *spider.Out[echoArgs]) error {
			out.Item(args)
			return nil
		}), nil
	})
}

func configIn(dir string) service.Config {
	return service.Config{
		Spiders: []spider.Recipe{site.Recipe{}, echo()}, Token: token, Dir: dir, Frontier: disk.New,
		Engine: engine.Config{AllowPrivate: true},
	}
}

// A client calls a service that is mounted under a prefix.
type client struct {
	t       *testing.T
	url     string
	service *service.Service
	server  *httptest.Server
}

func serve(t *testing.T, config service.Config) *client {
	s, err := service.New(config)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/crawl/", http.StripPrefix("/crawl", s))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		assert.NoError(t, s.Close())
		server.Close()
	})
	return &client{t, server.URL + "/crawl", s, server}
}

func (c *client) open(method, path, body string) *http.Response {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	res, err := c.server.Client().Do(req)
	require.NoError(c.t, err)
	return res
}

// call returns the body of an answer that must have the status.
func (c *client) call(status int, method, path, body string) string {
	c.t.Helper()
	res := c.open(method, path, body)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, res.StatusCode, "%s %s: %s", method, path, answer)
	return string(answer)
}

func (c *client) get(path string) string {
	c.t.Helper()
	return c.call(http.StatusOK, http.MethodGet, path, "")
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (c *client) post(body string) (id string) {
	c.t.Helper()
	return decode[service.Job](c.t, c.call(http.StatusCreated, http.MethodPost, "/api/jobs", body)).ID
}

// crawl starts the site spider, with further members of the job.
func (c *client) crawl(url string, more ...string) (id string) {
	c.t.Helper()
	members := append([]string{fmt.Sprintf(`"spider": "site", "args": {"url": %q}`, url)}, more...)
	return c.post("{" + strings.Join(members, ", ") + "}")
}

func (c *client) steer(id, verb string) service.Job {
	c.t.Helper()
	return decode[service.Job](c.t, c.call(http.StatusOK, http.MethodPost, "/api/jobs/"+id+"/"+verb, ""))
}

func (c *client) job(id string) service.Job {
	c.t.Helper()
	return decode[service.Job](c.t, c.get("/api/jobs/"+id))
}

// await follows a job to its end.
func (c *client) await(id string) service.Job {
	c.t.Helper()
	c.get("/api/jobs/" + id + "/items?follow")
	return c.job(id)
}

func (c *client) awaitItems(id string, n int) {
	c.t.Helper()
	require.Len(c.t, c.pages(id, fmt.Sprintf("?follow&limit=%d", n)), n)
}

// pages returns the numbers of the chain's pages that a job's items are of.
func (c *client) pages(id, query string) (numbers []int) {
	c.t.Helper()
	for line := range strings.Lines(c.get("/api/jobs/" + id + "/items" + query)) {
		url := decode[struct{ URL string }](c.t, line).URL
		n, err := strconv.Atoi(url[strings.LastIndex(url, "/")+1:])
		require.NoError(c.t, err)
		numbers = append(numbers, n)
	}
	slices.Sort(numbers) // a page's item can come after that of the page that it links to
	return numbers
}

// states returns those of all jobs, the oldest first.
func (c *client) states() (states []service.State) {
	c.t.Helper()
	for _, job := range decode[[]service.Summary](c.t, c.get("/api/jobs")) {
		states = append([]service.State{job.State}, states...)
	}
	return states
}
