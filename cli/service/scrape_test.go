package service_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
)

// A shop counts what is asked of it.
type shop struct {
	url                         string
	robots, others, connections atomic.Int64
}

func serveShop(t testing.TB) *shop {
	s := &shop{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt":
			s.robots.Add(1)
			io.WriteString(w, "User-agent: *\nDisallow: /private")
		case "/":
			io.WriteString(w, `<html><title>Shop</title><main>`)
			for _, name := range []string{"Tea", "Salt", "Rice"} {
				fmt.Fprintf(w, `<div class="product"><h2>%s</h2><span class="price">$%d.50</span><a href="/%[1]s">more</a></div>`,
					name, len(name))
			}
		case "/visit":
			http.SetCookie(w, &http.Cookie{Name: fmt.Sprint("seen", s.others.Add(1)), Value: "1"})
			http.Redirect(w, r, "/who", http.StatusFound)
		case "/who":
			user, _, _ := r.BasicAuth()
			fmt.Fprintf(w, "<html><title>%s|%s|%s</title>", r.Header.Get("Cookie"), r.Header.Get("X-Key"), user)
		case "/latin":
			w.Header().Set("Content-Type", "text/html; charset=latin1")
			io.WriteString(w, "<html><title>caf\xe9</title>")
		case "/picture":
			w.Header().Set("Content-Type", "image/png")
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			s.others.Add(1)
			http.NotFound(w, r)
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (c *client) scrape(status int, url string, more ...string) string {
	c.t.Helper()
	members := strings.Join(append(more, fmt.Sprintf(`"url": %q`, url)), ", ")
	return c.call(status, http.MethodPost, "/api/scrape", "{"+members+"}")
}

func TestScrapeAnswersOnePageAndSharesRobotsAndConnections(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn("")), serveShop(t)
	for range 3 {
		assert.JSONEq(t, strings.ReplaceAll(`{"items": [{"url": "URL/", "name": "Tea"}, {"url": "URL/", "name": "Salt"},
			{"url": "URL/", "name": "Rice"}]}`, "URL", site.url),
			c.scrape(http.StatusOK, site.url, `"each": ".product", "field": ["name=h2"]`))
	}
	assert.EqualValues(t, 1, site.robots.Load())
	assert.EqualValues(t, 1, site.connections.Load())
	assert.Contains(t, c.scrape(http.StatusOK, site.url, `"sitemap": true`), "Shop")
	assert.Zero(t, site.others.Load(), "no link is followed")
	assert.Empty(t, c.states(), "no job is made")
	assert.Contains(t, c.scrape(http.StatusOK, site.url+"/latin"), "café")
	assert.Contains(t, c.scrape(http.StatusOK, site.url, `"each": ".prodcut"`), `{"items":[],"warning":"a selector matched nowhere`)
	assert.Regexp(t, `"price":null}\],"warning":".* 3 of the items: .*price.*Tea`,
		c.scrape(http.StatusOK, site.url, `"each": ".product", "field": ["price:number=h2"]`))
}

func TestScrapeSharesNoCookiesAndSendsNoSecrets(t *testing.T) {
	t.Parallel()
	config := configIn("")
	config.Engine.Header = http.Header{"X-Key": {"secret"}}
	c, site := serve(t, config), serveShop(t)
	assert.Contains(t, c.scrape(http.StatusOK, site.url+"/visit"), `/who","status":200,"title":"seen1=1||"`)
	assert.Contains(t, c.scrape(http.StatusOK, strings.Replace(site.url, "//", "//ann:pw@", 1)+"/visit"), `"seen2=1||ann"`)
	assert.Contains(t, c.scrape(http.StatusOK, site.url+"/who"), `"||"`)
}

func TestScrapeSaysWhyAPageGaveNothing(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn("")), serveShop(t)
	c.scrape(http.StatusOK, site.url)
	assert.Contains(t, c.scrape(http.StatusBadGateway, site.url+"/missing"), "404")
	assert.Contains(t, c.scrape(http.StatusBadGateway, site.url+"/broken"), "500")
	assert.Contains(t, c.scrape(http.StatusForbidden, site.url+"/private"), "robots.txt")
	assert.Contains(t, c.scrape(http.StatusUnprocessableEntity, site.url+"/picture"), "not HTML")
	assert.Contains(t, c.scrape(http.StatusBadRequest, site.url, `"field": "a=h1["`), `"field":"args.field"`)
	assert.Contains(t, c.scrape(http.StatusBadRequest, site.url, `"urls": "list.txt"`), "no argument")
	for _, body := range []string{`{}`, `null`, `[]`, `{"url": ["http://127.0.0.1:1/a", "http://127.0.0.1:1/b"]}`} {
		c.call(http.StatusBadRequest, http.MethodPost, "/api/scrape", body)
	}

	config := configIn("")
	config.Engine.AllowPrivate = false
	hidden := serveShop(t)
	assert.Contains(t, serve(t, config).scrape(http.StatusForbidden, hidden.url), "private")
	assert.Zero(t, hidden.connections.Load())
}

// BenchmarkScrape measures a call for a small page against getting that page directly, one at a time and then from 16
// callers at once. The site and the callers share the machine with the service.
func BenchmarkScrape(b *testing.B) {
	site := serveShop(b)
	s, err := service.New(configIn(""))
	require.NoError(b, err)
	server := httptest.NewServer(s)
	defer server.Close()
	defer s.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	defer client.CloseIdleConnections()
	ask := func(method, url, body string) time.Duration {
		begin := time.Now()
		req, _ := http.NewRequestWithContext(b.Context(), method, url, strings.NewReader(body))
		req.Header.Set("Authorization", "Bearer "+token)
		res, err := client.Do(req)
		if assert.NoError(b, err) {
			defer res.Body.Close()
			answer, _ := io.ReadAll(res.Body)
			assert.Contains(b, string(answer), "Rice")
		}
		return time.Since(begin)
	}
	body := fmt.Sprintf(`{"url": %q, "each": ".product", "field": ["name=h2", "price=.price"]}`, site.url)
	scrape := func() time.Duration { return ask(http.MethodPost, server.URL+"/api/scrape", body) }

	b.Run("latency", func(b *testing.B) {
		var over time.Duration
		for b.Loop() {
			over += scrape() - ask(http.MethodGet, site.url, "")
		}
		b.ReportMetric(over.Seconds()*1000/float64(b.N), "ms-over-page")
	})
	b.Run("rate", func(b *testing.B) {
		var calls atomic.Int64
		var callers sync.WaitGroup
		for range 16 {
			callers.Go(func() {
				for calls.Add(1) <= int64(b.N) {
					scrape()
				}
			})
		}
		callers.Wait()
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
	})
}
