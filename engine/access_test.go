package engine_test

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	brotli "github.com/molecule-man/go-brrr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/spider"
)

// headings emits each page's h1 or the cause of its failure, and follows its links.
type headings struct{}

func (headings) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	out.Item(res.Text("h1"))
	for link := range res.Links("a") {
		out.Follow(link, headings{})
	}
	return nil
}

func (headings) Fail(_ context.Context, failure *spider.Failure, out *spider.Out[string]) error {
	if failed, ok := errors.AsType[*spider.DownloadError](failure); ok {
		out.Item("failed: " + failed.Cause)
	}
	return nil
}

func headingsOf(t *testing.T, s *spider.Spider[string], config engine.Config) (found []string, err error) {
	eng, err := engine.New(s, config)
	require.NoError(t, err)
	for heading, err := range eng.Items(t.Context()) {
		if err != nil {
			return found, err
		}
		found = append(found, heading)
	}
	return found, nil
}

// serveWire hands over each request's target and head, which net/http might refuse, and closes after the answer.
func serveWire(t *testing.T, answer func(w io.Writer, target, head string)) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			handlers.Go(func() {
				defer c.Close()
				head := ""
				for lines := bufio.NewScanner(c); lines.Scan() && lines.Text() != ""; {
					head += lines.Text() + "\n"
				}
				if fields := strings.Fields(head); len(fields) > 1 {
					answer(c, fields[1], head)
				}
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		handlers.Wait()
	})
	return "http://" + listener.Addr().String()
}

func packed[W io.WriteCloser](text string, open func(io.Writer) W) string {
	var out bytes.Buffer
	w := open(&out)
	io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestOddResponsesLoseNoPage(t *testing.T) {
	deflate := func(w io.Writer) *flate.Writer { f, _ := flate.NewWriter(w, 1); return f }
	br := func(w io.Writer) *brotli.Writer { b, _ := brotli.NewWriter(w, 1); return b }
	const ok, moved = "HTTP/1.1 200 OK\r\nConnection: close\r\n", "HTTP/1.1 302 Found\r\nConnection: close\r\n"
	coded := func(coding, body string) string { return ok + "Content-Encoding: " + coding + "\r\n\r\n" + body }
	pages := map[string]string{
		"/deflate": coded("deflate", packed("<h1>deflate", deflate)),
		"/br":      coded("br", packed("<h1>br", br)),
		"/twice":   coded("deflate, gzip", packed(packed("<h1>twice", deflate), gzip.NewWriter)),
		"/junk":    coded("gzip", packed("<h1>junk", gzip.NewWriter)+"<!-- 3 ms -->"),
		"/none":    coded("none", "<h1>none"),
		"/50%off":  ok + "no colon\r\n\r\n<h1>no colon",
		"/latin":   moved + "Location: /caf\xe9\r\n\r\n",
		"/space":   moved + "Location: /s?q=a b\r\nContent-Length: 99\r\n\r\n",
		"/short":   ok + "Content-Length: 9\r\n\r\n<h1>wh",
		"/cookies": moved + "Location: /cookies\r\nSet-Cookie: prefs={\"lang\":\"en\"}\r\n" +
			"Set-Cookie: ids=4,5\r\n\r\n",
		"/bomb":      coded("gzip", packed(strings.Repeat(" ", 1<<20), gzip.NewWriter)),
		"/endless":   ok + "\r\n",
		"/loop":      moved + "Location: /loop\r\n\r\n",
		"/x/..//a|b": "",
	}
	var mu sync.Mutex
	asked := map[string]int{}
	url := serveWire(t, func(w io.Writer, target, head string) {
		mu.Lock()
		asked[target]++
		again := asked[target] > 1
		mu.Unlock()
		switch page := pages[target]; {
		case target == "/":
			io.WriteString(w, ok+"\r\n<h1>home</h1>")
			for link := range pages {
				fmt.Fprintf(w, "<a href='%s'></a>", link)
			}
		case target == "/short" && again:
			io.WriteString(w, page+"ole")
		case target == "/cookies" && strings.Contains(head, "\nCookie: prefs={\"lang\":\"en\"}; ids=4,5\n"):
			io.WriteString(w, ok+"\r\n<h1>cookies")
		case target == "/endless":
			for _, err := io.WriteString(w, page); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		default:
			io.WriteString(w, cmp.Or(page, ok+"\r\n<h1>"+target))
		}
	})
	s := spider.New("odd", headings{}).StartAt(url)
	found, err := headingsOf(t, s, engine.Config{AllowStartHosts: true, MaxSize: 100_000, Tolerate: 1})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"home", "deflate", "br", "twice", "junk", "none", "no colon", "/caf%E9", "/s?q=a%20b", "whole", "cookies",
		"//a|b", "failed: too large", "failed: too large", "failed: too many redirects",
	}, found)
}

func TestAnEmbeddedEngineExemptsNoStartHost(t *testing.T) {
	url := serveWire(t, func(w io.Writer, _, _ string) { io.WriteString(w, "HTTP/1.0 200 OK\r\n\r\n<h1>in") })
	found, err := headingsOf(t, spider.New("guarded", headings{}).StartAt(url), engine.Config{})
	require.Error(t, err)
	assert.Equal(t, []string{"failed: private address"}, found)

	allowed := engine.Config{HTTP: download.Config{Allow: []string{"127.0.0.0/8"}}}
	found, err = headingsOf(t, spider.New("guarded", headings{}).StartAt(url), allowed)
	require.NoError(t, err)
	assert.Equal(t, []string{"in"}, found)
}

// membersSite has 60 pages for each member, whose session ends after every 25.
type membersSite struct {
	mu     sync.Mutex
	left   map[string]int // by token
	logins int
}

func (s *membersSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := strings.TrimPrefix(r.Header.Get("Cookie"), "token=")
	switch {
	case r.Method == http.MethodPost:
		s.logins++
		token = r.FormValue("user") + "-" + strconv.Itoa(s.logins)
		s.left[token] = 25
		w.Header().Set("Set-Cookie", "token="+token)
		http.Redirect(w, r, "/login", http.StatusSeeOther)
	case r.URL.Path == "/login":
	case s.left[token] == 0: // robots.txt too
		http.Redirect(w, r, "/login", http.StatusFound)
	default:
		s.left[token]--
		fmt.Fprintf(w, "<h1>%s%s</h1>", token[:3], r.URL.Path)
		for page := 1; page < 60 && r.URL.Path == "/0"; page++ {
			fmt.Fprintf(w, "<a href=/%d></a>", page)
		}
	}
}

func TestStayLoggedIn(t *testing.T) {
	cached := cache.Config{Dir: t.TempDir()}
	site := &membersSite{}
	server := httptest.NewServer(site)
	defer server.Close()
	members := spider.New("members", headings{}).
		StartWith(func(_ context.Context, out *spider.Out[string]) error {
			out.Request(spider.Request{URL: server.URL + "/0", Session: "ann"}, headings{})
			out.Request(spider.Request{URL: server.URL + "/0", Session: "bob"}, headings{})
			return nil
		}).
		StayLoggedIn(spider.Login{
			LoggedOut: func(res *spider.Response) bool { return res.Header.Get("Location") == "/login" },
			LogIn: func(ctx context.Context, session string) error {
				_, err := spider.Fetch(ctx, spider.Request{URL: server.URL + "/login?user=" + session, Method: "POST"})
				return err
			},
		})
	var want []string
	for page := range 60 {
		want = append(want, fmt.Sprint("ann/", page), fmt.Sprint("bob/", page))
	}
	for _, tt := range []struct {
		config engine.Config
		logins int
	}{
		{engine.Config{}, 6}, {engine.Config{Concurrency: 1}, 6},
		{engine.Config{Cache: cached}, 6}, {engine.Config{Cache: cached}, 0},
	} {
		site.mu.Lock()
		site.left, site.logins = map[string]int{}, 0
		site.mu.Unlock()
		tt.config.AllowPrivate = true
		found, err := headingsOf(t, members, tt.config)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, found)
		assert.Equal(t, tt.logins, site.logins)
	}
}
