package spidertest_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/spidertest"
)

var _ = flag.Bool("update", false, "rewrite the golden files")

type Tea struct {
	Name string `json:"name"`
	Page int    `json:"page"`
}

type Listing struct{ Page int }

func (l Listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[Tea]) error {
	for link := range res.Links("a.tea") {
		out.Follow(link, Detail(l))
	}
	for link := range res.Links("a.next") {
		out.Follow(link, Listing{Page: l.Page + 1})
	}
	return nil
}

type Detail struct{ Page int }

var errNoName = errors.New("no name")

func (d Detail) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Tea]) (err error) {
	if frame := res.Attr("iframe", "src"); frame != "" {
		if res, err = spider.Fetch(ctx, spider.Request{URL: frame}); err != nil {
			return err
		}
	}
	if !res.Has("h1") {
		return errNoName
	}
	out.Item(Tea{Name: res.Text("h1"), Page: d.Page})
	return nil
}

func teas(url string) *spider.Spider[Tea] {
	return spider.New("teas", Listing{Page: 1}, Detail{}).StartAt(url)
}

const shop = "https://shop.test/"

func TestParse(t *testing.T) {
	got := spidertest.Parse(t, teas(shop), Listing{Page: 4}, shop, spidertest.File("testdata/shop/index.html"))
	assert.Empty(t, got.Items)
	assert.Len(t, got.Requests, 2)
	assert.Equal(t, []string{shop + "tea/green"}, got.Followed(Detail{Page: 4}))
	assert.Equal(t, []string{shop + "?page=2"}, got.Followed(Listing{Page: 5}))
	assert.Empty(t, got.Followed(Listing{Page: 4}))
}

func TestParseRunsOnlyTheCallbackAndItsFetches(t *testing.T) {
	s := teas(shop).
		OnOpen(func(context.Context) error { return errors.New("opened") }).
		Pipe(func(context.Context, Tea) (Tea, error) { return Tea{}, errors.New("piped") })
	site := spidertest.Pages(map[string]string{"/tea": `<iframe src="thé"></iframe>`, shop + "thé": `<h1>Thé</h1>`})
	assert.Equal(t, []Tea{{"Thé", 3}}, spidertest.Parse(t, s, Detail{Page: 3}, shop+"tea", site).Items)
}

func TestRunOnAFolder(t *testing.T) {
	got := spidertest.Run(t, teas(shop), spidertest.Folder("testdata/shop"))
	spidertest.Golden(t, "testdata/teas.jsonl", got.Items)
	assert.Equal(t, []string{shop + "tea/green"}, got.Followed(Detail{Page: 1}))
	require.Len(t, got.Failures, 1)
	assert.EqualError(t, got.Failures[0], shop+"tea/gone: status 404 Not Found")
}

func cookieShop() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "tea", Value: "White"})
		fmt.Fprint(w, `<a class=tea href=/old></a> <a class=next href=/more></a>`)
	})
	mux.Handle("/old", http.RedirectHandler("/new", http.StatusFound))
	mux.HandleFunc("/new", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<h1>%s</h1>", r.Header.Get("Cookie"))
	})
	return mux
}

func TestRunOnAHandler(t *testing.T) {
	assert.Equal(t, []Tea{{"tea=White", 1}}, spidertest.Run(t, teas(shop), spidertest.Handler(cookieShop())).Items)
}

func TestAHandlerRefusesWhatAGoServerWould(t *testing.T) {
	got := spidertest.Run(t, teas(shop).StartAt(shop+"50%off"), spidertest.Handler(cookieShop()), spidertest.MayFail())
	assert.EqualValues(t, 1, got.Stats.Failed["status 400"])
}

func TestRunOnARecording(t *testing.T) {
	server, dir := httptest.NewServer(cookieShop()), t.TempDir()
	defer server.Close()
	eng, err := engine.New(teas(server.URL), engine.Config{AllowStartHosts: true, Cache: cache.Config{Dir: dir}})
	require.NoError(t, err)
	require.NoError(t, eng.Run(t.Context()))
	server.Close()

	got := spidertest.Run(t, teas(server.URL).StartAt(server.URL+"/other"), spidertest.Recorded(dir))
	assert.Equal(t, []Tea{{"tea=White", 1}}, got.Items)
	assert.Equal(t, engine.Causes{"not recorded": 1}, got.Stats.Skipped)
}

// A witness is a test that only notes why it failed.
type witness struct {
	testing.TB
	said string
}

func (w *witness) Errorf(format string, args ...any) { w.said += fmt.Sprintf(format, args...) }
func (w *witness) Fatalf(format string, args ...any) { w.Errorf(format, args...); runtime.Goexit() }
func (w *witness) Fatal(args ...any)                 { w.Fatalf("%s", fmt.Sprint(args...)) }

func failureOf(t *testing.T, test func(testing.TB)) string {
	w := &witness{TB: t}
	var running sync.WaitGroup
	running.Go(func() { test(w) })
	running.Wait()
	return w.said
}

func TestMistakesFailTheTest(t *testing.T) {
	blank := spidertest.Page("<p>")
	for want, test := range map[string]func(testing.TB){
		shop + ": no name": func(t testing.TB) { spidertest.Parse(t, teas(shop), Detail{}, shop, blank) },
		"no callback": func(t testing.TB) {
			spidertest.Parse(t, spider.New("x", Listing{}), Detail{}, shop, blank)
		},
		"none.html":  func(t testing.TB) { spidertest.Run(t, teas(shop), spidertest.File("none.html")) },
		"nowhere":    func(t testing.TB) { spidertest.Run(t, teas(shop), spidertest.Folder("nowhere")) },
		"status 404": func(t testing.TB) { spidertest.Run(t, teas(shop), spidertest.Pages(nil)) },
		"spilt": func(t testing.TB) {
			s := teas(shop).Pipe(func(context.Context, Tea) (Tea, error) { return Tea{}, errors.New("spilt") })
			spidertest.Run(t, s, spidertest.Folder("testdata/shop"))
		},
	} {
		assert.Contains(t, failureOf(t, test), want)
	}
	assert.ErrorIs(t, spidertest.Parse(t, teas(shop), Detail{}, shop, blank, spidertest.MayFail()).Err, errNoName)
}

func TestGolden(t *testing.T) {
	defer flag.Set("update", flag.Lookup("update").Value.String()) //nolint:errcheck // it is the flag's own value
	require.NoError(t, flag.Set("update", "false"))
	file := filepath.Join(t.TempDir(), "new", "teas.jsonl")
	check := func(items ...Tea) string {
		return failureOf(t, func(t testing.TB) { spidertest.Golden(t, file, items) })
	}
	green, black := Tea{"Green", 1}, Tea{"Black", 2}

	assert.Contains(t, check(green, black), "was missing")
	assert.Empty(t, check(black, green))
	assert.Contains(t, check(green), "\n- {\"name\":\"Black\",\"page\":2}\n")
	assert.Contains(t, check(green, black, green), "\n+ {\"name\":\"Green\",\"page\":1}\n")
	assert.Contains(t, check(green, Tea{"Black", 3}), "\n  - page: 2\n  + page: 3\n")
	assert.Contains(t, check(make([]Tea, 20)...), "12 more unexpected")

	require.NoError(t, os.WriteFile(file, []byte("\uFEFF{ \"page\": 1,\r\n \"name\": \"Green\" }\r\n\r\n"), 0o666))
	assert.Empty(t, check(green))

	require.NoError(t, flag.Set("update", "true"))
	assert.Empty(t, check(black))
	assert.Contains(t, check(), "no items")
	require.NoError(t, flag.Set("update", "false"))
	assert.Empty(t, check(black))
}

func TestArgs(t *testing.T) {
	type Args struct {
		URL   string  `arg:"url,required"`
		Below float64 `default:"100"`
	}
	assert.Equal(t, Args{URL: shop, Below: 100}, spidertest.Args[Args](t, "url="+shop))
	assert.Contains(t, failureOf(t, func(t testing.TB) { spidertest.Args[Args](t) }), "url: it is required")
}
