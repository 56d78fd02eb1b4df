package service_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

func TestAJobFromPostToDelete(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{"durable": t.TempDir(), "temporary": ""} {
		t.Run(name, func(t *testing.T) {
			c, site := serve(t, configIn(dir)), serveChain(t, 5, -1)
			id := c.crawl(site.url)
			job := c.await(id)
			assert.Equal(t, service.Finished, job.State)
			assert.Empty(t, job.Error)
			assert.Equal(t, service.Counts{Pages: 5, Items: 5, Failures: 1, Bytes: job.Stats.Bytes}, job.Counts)

			require.Equal(t, []int{0, 1, 2, 3, 4}, c.pages(id, ""))
			all := slices.Collect(strings.Lines(c.get("/api/jobs/" + id + "/items")))
			for query, want := range map[string][]string{
				"offset=3": all[3:], "offset=1&limit=2": all[1:3],
				"offset=5": nil, "offset=99&follow=1": nil, "limit=0": nil,
			} {
				assert.Equal(t, strings.Join(want, ""), c.get("/api/jobs/"+id+"/items?"+query), query)
			}
			failure := decode[service.Failure](t, c.get("/api/jobs/"+id+"/failed"))
			assert.Equal(t, "status 404", failure.Cause)
			assert.True(t, strings.HasSuffix(failure.URL, "/missing"), failure.URL)
			assert.Contains(t, c.get("/api/jobs?state=finished"), id)
			assert.JSONEq(t, "[]", c.get("/api/jobs?state=queued"))
			assert.Contains(t, c.get("/metrics"), "\ntrawl_jobs{state=\"finished\"} 1\n")
			c.call(http.StatusConflict, http.MethodPost, "/api/jobs/"+id+"/pause", "")
			c.call(http.StatusConflict, http.MethodPost, "/api/jobs/"+id+"/resume", "")

			c.call(http.StatusNoContent, http.MethodDelete, "/api/jobs/"+id, "")
			c.call(http.StatusNotFound, http.MethodGet, "/api/jobs/"+id+"/items", "")
			assert.Contains(t, c.get("/metrics"), "\ntrawl_items_total{spider=\"site\"} 5\n", "a counter never falls")
		})
	}
}

func TestAJobThatLostPagesIsFinishedAndSaysSo(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/locked" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `<html><a href="/locked"></a>`)
	}))
	defer site.Close()
	c := serve(t, configIn(t.TempDir()))
	job := c.await(c.crawl(site.URL))
	assert.Equal(t, service.Finished, job.State)
	assert.Equal(t, "the crawl lost 1 of its requests", job.Error)
	assert.False(t, job.Resumable)
	assert.Contains(t, c.get("/api/jobs"), job.Error, "the list says so too")
}

func TestAJobWhoseSelectorMatchesNowhereFails(t *testing.T) {
	t.Parallel()
	c := serve(t, configIn(t.TempDir()))
	job := c.await(c.post(fmt.Sprintf(`{"spider": "site", "args": {"url": %q, "field": ["t=title", "p=.prize"]}}`,
		serveChain(t, 3, -1).url)))
	assert.Equal(t, service.Failed, job.State)
	assert.Equal(t, `a selector matched nowhere: field p ".prize"`, job.Error)
	assert.False(t, job.Resumable)
}

func TestEveryCallNeedsTheToken(t *testing.T) {
	t.Parallel()
	c := serve(t, configIn(""))
	job := "/api/jobs/" + c.post(`{"spider": "echo"}`)
	for _, call := range []string{
		"GET /metrics", "GET /api/server", "GET /api/spiders", "GET /api/jobs", "POST /api/jobs", "GET /api/other",
		"GET " + job, "DELETE " + job, "GET " + job + "/view", "GET " + job + "/items", "GET " + job + "/failed",
		"POST " + job + "/pause", "POST " + job + "/resume", "POST " + job + "/stop",
	} {
		for _, authorization := range []string{"", "Bearer ", "Bearer " + token + "x", "Basic " + token} {
			method, path, _ := strings.Cut(call, " ")
			req, res := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
			req.Header.Set("Authorization", authorization)
			c.service.ServeHTTP(res, req)
			assert.Equal(t, http.StatusUnauthorized, res.Code, "%s with %q", call, authorization)
		}
	}

	page := httptest.NewRecorder()
	http.StripPrefix("/crawl/", c.service).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/crawl/", nil))
	assert.Equal(t, http.StatusOK, page.Code, "the page holds no data")
	assert.Contains(t, page.Header().Get("Content-Security-Policy"), "default-src 'none'")
}

func TestABadCallGetsItsCause(t *testing.T) {
	t.Parallel()
	config := configIn("")
	config.Engine.MaxPages, config.Engine.MaxDepth, config.Engine.MaxTime = 100, 3, time.Hour
	c := serve(t, config)
	for body, want := range map[string]string{
		``:                                     "not an object",
		`[]`:                                   "not an object",
		`spider=site`:                          "not JSON",
		`{"spider": "echo"`:                    "not JSON",
		`{"spider": "echo"} {}`:                "goes on after",
		`{"spider": "nobody"}`:                 "this server has site, echo",
		`{"spider": "site"}`:                   "needs the argument url",
		`{"spider": "echo", "output": "/x"}`:   `no output "/x"`,
		`{"spider": "echo", "state": "/x"}`:    `unknown field "state"`,
		`{"spider": "echo", "per_host": 9}`:    "at most 8",
		`{"spider": "echo", "delay": "soon"}`:  "delay must be a time",
		`{"spider": "echo", "name": "a\nb"}`:   "one line",
		`{"spider": "echo", "webhook": "x"}`:   "must be an http",
		`{"spider": "echo", "args": ["a"]}`:    "args cannot be a JSON array",
		`{"spider": "echo", "render": true}`:   "no browser",
		`{"spider": "echo", "max_pages": 101}`: "at most 100",
		`{"spider": "echo", "max_pages": "1"}`: "max_pages cannot be a JSON string",
		`{"spider": "echo", "max_items": -1}`:  "max_items is negative",
		`{"spider": "echo", "max_time": "2h"}`: "at most 1h",
		`{"spider": "echo", "max_time": true}`: "max_time must be a time",
		`{"spider": "echo", "depth": 4}`:       "at most 3",

		`{"spider": "echo", "args": {"word": {"a": 1}}}`:   "argument word must be",
		`{"spider": "echo", "args": {"word": [["a"]]}}`:    "argument word must be",
		`{"args": {"word": "a", "word": "b"}}`:             "word is given twice",
		`{"spider": "echo", "args": {"word": [null]}}`:     "argument word must be",
		`{"spider": "echo", "args": {"count": 1.5}}`:       "a whole number",
		`{"spider": "echo", "args": {"count": [1, 2]}}`:    "takes one value",
		`{"spider": "echo", "args": {"password": "x"}}`:    "is a secret",
		`{"spider": "echo", "args": {"urls": "list.txt"}}`: `no argument "urls"`,
		`{"spider": "site", "args": {"url": "file:///x"}}`: "file: URLs are refused",

		`{"spider": "site", "args": {"url": "http://127.0.0.1:1/", "field": "a=h1["}}`: "h1[",
	} {
		answer := c.call(http.StatusBadRequest, http.MethodPost, "/api/jobs", body)
		assert.Contains(t, decode[map[string]string](t, answer)["error"], want, body)
	}
	c.call(http.StatusRequestEntityTooLarge, http.MethodPost, "/api/jobs", strings.Repeat(" ", 1<<20+1))
	assert.Empty(t, c.states())

	items := "/api/jobs/" + c.post(`{"spider": "echo"}`) + "/items"
	for _, path := range []string{items + "?offset=-1", items + "?limit=x", items + "?follow=x", "/api/jobs?state=x"} {
		assert.Contains(t, c.call(http.StatusBadRequest, http.MethodGet, path, ""), "must be")
	}
	for path, want := range map[string]string{
		items + "?format=pdf": "gives csv, json", items + "?ofset=1": "it takes q, offset", items + "?limit=1;offset=1": "read",
		"/api/jobs?state=queued&state=paused": "more than once", "/api/jobs?spider=site": "no parameter",
	} {
		assert.Contains(t, c.call(http.StatusBadRequest, http.MethodGet, path, ""), want)
	}
	c.call(http.StatusBadRequest, http.MethodPost, "/api/jobs?max_pages=1", `{"spider": "echo"}`)
	assert.Contains(t, c.call(http.StatusMethodNotAllowed, http.MethodPut, "/api/jobs", ""), "GET or POST")
	assert.Contains(t, c.call(http.StatusNotFound, http.MethodGet, "/api/job", ""), "no call")
}

func TestArgumentsOfEveryKindReachTheSpider(t *testing.T) {
	t.Parallel()
	c := serve(t, configIn(""))
	id := c.post("\ufeff" + `{"spider": "echo", "args":
		{"word": [ "é", 1.50 , false, "me@shop.test"], "count": 9007199254740993, "loud": true, "password": null}}`)
	assert.Contains(t, c.await(id).Args["word"], "me@shop.test")
	want := `{"Words":["é","1.50","false","me@shop.test"],"Count":9007199254740993,"Loud":true}` + "\n"
	assert.Equal(t, want, c.get("/api/jobs/"+id+"/items"))
	assert.NotContains(t, c.get("/api/spiders"), "password")
}

func TestAJobLowersItsLimits(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn("")), serveChain(t, 9, 5)
	for limit, want := range map[string]struct {
		reason engine.Reason
		items  int
	}{
		`"max_pages": 2`: {engine.PageLimit, 2}, `"max_items": 3`: {engine.ItemLimit, 3},
		`"depth": 0`: {engine.Finished, 1}, `"depth": 3`: {engine.Finished, 4},
	} {
		job := c.await(c.crawl(site.url, limit))
		assert.Equal(t, service.Finished, job.State, limit)
		assert.Equal(t, want.reason, job.Stats.Reason, limit)
		assert.Len(t, c.pages(job.ID, ""), want.items, limit)
	}
	job := c.await(c.crawl(serveChain(t, 1, 0).url, `"max_time": 0.05`))
	assert.Equal(t, engine.TimeLimit, job.Stats.Reason)
	assert.Equal(t, service.Failed, job.State, "its only page never answers")
	assert.Contains(t, job.Error, "no page succeeded")
}

func TestAlwaysFollowOverrulesATrap(t *testing.T) {
	t.Parallel()
	loop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, "<html><a href=about/></a>")
	}))
	defer loop.Close()
	c := serve(t, configIn(""))
	const limit, file = `"max_pages": 60`, "start = [\"URL\"]\n[[page]]\nfollow = [{}]\n[settings]\nalways-follow = 'about{1,2}'"
	assert.Equal(t, engine.Finished, c.await(c.crawl(loop.URL, limit)).Stats.Reason)
	assert.Equal(t, engine.PageLimit, c.await(c.crawl(loop.URL, limit, `"always_follow": ["^/about/"]`)).Stats.Reason)
	assert.Equal(t, engine.PageLimit, c.await(c.post("{"+limit+", "+fileMember(file, loop.URL)+"}")).Stats.Reason)
	body := `{"spider": "echo", "always_follow": ["("]}`
	assert.Contains(t, c.call(http.StatusBadRequest, http.MethodPost, "/api/jobs", body), `"field":"always_follow"`)
}

// A retitler is a browser whose scripts change each page's title.
type retitler struct{}

func (retitler) Tabs() int { return 1 }

func (retitler) Render(_ context.Context, res *spider.Response, _ spider.Render) (*spider.Response, error) {
	return &spider.Response{
		Request: res.Request, URL: res.URL, Status: res.Status, Header: res.Header,
		Body: []byte("<html><title>by a script</title>"),
	}, nil
}

func TestOnlyAJobWithRenderUsesTheBrowser(t *testing.T) {
	t.Parallel()
	config := configIn(t.TempDir())
	config.Engine.Render.Browser = retitler{}
	c, site := serve(t, config), serveChain(t, 1, -1)
	for _, render := range []bool{true, false} {
		job := c.await(c.crawl(site.url, fmt.Sprintf(`"render": %t`, render)))
		assert.Equal(t, render, job.Render)
		item := decode[struct{ Title string }](t, c.get("/api/jobs/"+job.ID+"/items"))
		assert.Equal(t, render, item.Title == "by a script", item.Title)
	}
}

func TestAPrivateStartURLFailsWithTheGuardsMessage(t *testing.T) {
	t.Parallel()
	var dials atomic.Int64
	config := configIn("")
	config.Engine = engine.Config{AllowStartHosts: true}
	config.Engine.HTTP.Dial = func(context.Context, string, string) (net.Conn, error) {
		dials.Add(1)
		return nil, errors.New("this dialer only counts")
	}
	c := serve(t, config)
	job := c.await(c.crawl(serveChain(t, 1, -1).url))
	assert.Equal(t, service.Failed, job.State)
	assert.Contains(t, job.Error, "not public; permit that with --allow-private")
	assert.Zero(t, dials.Load())
}

func TestSecretsStayWhereTheyBelong(t *testing.T) {
	t.Parallel()
	var seen sync.Map
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Store(r.URL.Path, r.Header)
		fmt.Fprint(w, "<html>")
	}))
	defer target.Close()
	host := strings.TrimPrefix(target.URL, "http://")
	headerAt := func(path string) http.Header {
		header, ok := seen.Load(path)
		require.True(t, ok)
		return header.(http.Header)
	}
	config := configIn("")
	config.Engine.Header = http.Header{"X-Api-Key": {"server's"}, "accept-language": {"de"}, "DNT": {"1"}}
	config.Engine.Credentials = []middleware.Credential{{Host: host, Token: "only for https"}}
	c := serve(t, config)

	c.await(c.crawl(target.URL + "/plain"))
	assert.Empty(t, headerAt("/plain").Get("X-Api-Key"))
	assert.Empty(t, headerAt("/plain").Get("Authorization"))
	assert.Equal(t, "de", headerAt("/plain").Get("Accept-Language"))
	assert.Equal(t, "1", headerAt("/plain").Get("DNT"))

	c = serve(t, configIn(""))
	answer := c.call(http.StatusCreated, http.MethodPost, "/api/jobs",
		`{"spider": "site", "args": {"url": "http://ann:hunter2@`+host+`/own"}}`)
	id := c.await(decode[service.Job](t, answer).ID).ID
	assert.Equal(t, "Basic YW5uOmh1bnRlcjI=", headerAt("/own").Get("Authorization"))
	assert.NotContains(t, answer+c.get("/api/jobs")+c.get("/api/jobs/"+id+"/view"), "hunter2")
}

func TestACallerNeverSeesTheKeyInASpidersURL(t *testing.T) {
	t.Parallel()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `<html><a href="/gone">`)
	}))
	defer target.Close()
	for _, start := range []string{"/", "/gone"} {
		keyed, err := site.New(site.Options{URLs: []string{target.URL + start + "?api_key=hunter2"}})
		require.NoError(t, err)
		config := configIn("")
		config.Spiders = []spider.Recipe{keyed}
		c := serve(t, config)
		job := "/api/jobs/" + c.await(c.post(`{}`)).ID
		for _, path := range []string{"/api/jobs", job, job + "/failed"} {
			assert.Contains(t, c.get(path), "api_key=(hidden)", path)
			assert.NotContains(t, c.get(path), "hunter2", path)
		}
	}
}

func TestFollowingOutlastsTheWriteTimeoutAndIsCutOffByClose(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn("")), serveChain(t, 9, 2)
	id := c.crawl(site.url)
	c.server = httptest.NewUnstartedServer(c.service)
	c.server.Config.WriteTimeout = time.Nanosecond
	c.server.Start()
	defer c.server.Close()
	strict := &client{t: t, url: c.server.URL, server: c.server}

	res := strict.open(http.MethodGet, "/api/jobs/"+id+"/items?follow&offset=1", "")
	defer res.Body.Close()
	body := bufio.NewReader(res.Body)
	line, err := body.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, c.get("/api/jobs/"+id+"/items?offset=1"), line)

	c.steer(id, "pause")
	site.release()
	require.NoError(t, c.service.Close())
	_, err = io.ReadAll(body)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "an end in good order would say that these are all the items")
	c.call(http.StatusServiceUnavailable, http.MethodGet, "/api/jobs", "")
}
