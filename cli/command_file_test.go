package cli

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/internal/testkit/redistest"
	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/middleware/render"
)

func TestTheExampleSpiderFiles(t *testing.T) {
	t.Parallel()
	shop := httptest.NewServer(practice.New())
	t.Cleanup(shop.Close)
	books := practice.Books()
	shelf := books[0].Category
	tests := map[string]struct {
		start string
		want  func(practice.Book) map[string]any // nil for a book that it does not give
	}{
		"detail": {shelf.Path(), func(b practice.Book) map[string]any {
			return when(b.Category == shelf, map[string]any{
				"url": shop.URL + b.Path(), "title": b.Title, "stars": float64(b.Rating), "sku": b.SKU, "price": b.Price,
				"price_currency": "GBP", "added": b.Added.Format("2006-01-02"), "cover": shop.URL + b.Cover(),
			})
		}},
		"numbered": {shelf.Path(), func(b practice.Book) map[string]any {
			return when(b.Category == shelf, map[string]any{"url": shop.URL + b.Path(), "title": b.Title, "price": b.Price})
		}},
		"api": {"/api/stock?after=" + books[749].Slug, func(b practice.Book) map[string]any {
			return when(b.ID > 750, map[string]any{"sku": b.SKU, "stock": float64(b.Stock)})
		}},
		"login": {"/members", func(b practice.Book) map[string]any { return when(b.ID%100 == 0, map[string]any{"title": b.Title}) }},
		"browser": {"/picks", func(b practice.Book) map[string]any {
			return when(strings.Contains(b.Title, "Marbled Ferry"), map[string]any{"title": b.Title, "price": b.Price})
		}},
	}
	files, err := filepath.Glob("../examples/files/*.toml")
	require.NoError(t, err)
	require.Len(t, files, len(tests))
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"SHOP_PASSWORD=" + practice.Password, "run", "../examples/files/" + name + ".toml", shop.URL + tt.start}
			if name == "browser" {
				args = append(args, "--browser", testenv.Program(t, "chromium", "chromium"))
			}
			var want []map[string]any
			for _, book := range books {
				if item := tt.want(book); item != nil {
					want = append(want, item)
				}
			}
			got := runCLI(t, Browser(render.New), args...)
			require.Equal(t, exitOK, got.code, got.stderr)
			items := got.items(t)
			for _, item := range items {
				maps.DeleteFunc(item, func(name string, _ any) bool { return want[0][name] == nil })
			}
			assert.ElementsMatch(t, want, items)
		})
	}
}

func when(wanted bool, item map[string]any) map[string]any {
	if wanted {
		return item
	}
	return nil
}

const teaFile = `[[page]]
each = "li"
fields = { "n:number" = "b" }
detail = { link = "a", page = "tea" }
paging = { param = "page" }
[[page]]
name = "tea"
fields = { name = "h1" }
`

// serveTeas has three pages of two teas, and what teaFile gives for them.
func serveTeas(t *testing.T) (shop *httptest.Server, want []map[string]any) {
	shop = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page := cmp.Or(r.FormValue("page"), "1"); r.URL.Path == "/" && page <= "3" {
			fmt.Fprintf(w, "<html><li><b>%[1]s1</b><a href=/%[1]s1></a><li><b>%[1]s2</b><a href=/%[1]s2></a>", page)
		} else {
			fmt.Fprintf(w, "<h1>%s</h1>", r.URL.Path)
		}
	}))
	t.Cleanup(shop.Close)
	for _, n := range []float64{11, 12, 21, 22, 31, 32} {
		want = append(want, map[string]any{"url": fmt.Sprint(shop.URL, "/", n), "n": n, "name": fmt.Sprint("/", n)})
	}
	return shop, want
}

func TestASpiderFileResumesUnlessItWasEdited(t *testing.T) {
	t.Parallel()
	shop, want := serveTeas(t)
	for _, state := range []string{t.TempDir(), redistest.Start(t).URL()} {
		run := func(text string, more ...string) result {
			args := append([]string{"run", savedAs(t, "tea.toml", text), shop.URL, "--state", state}, more...)
			return runCLI(t, Options(Disk(disk.New), Redis(redis.New)), args...)
		}
		first := run(teaFile, "--max-pages", "4")
		require.Equal(t, exitOK, first.code, first.stderr)
		edited := run(strings.Replace(teaFile, "h1", "h2", 1))
		assert.Equal(t, exitFailed, edited.code, edited.stderr)
		rest := run("# a comment\r\n" + teaFile)
		require.Equal(t, exitOK, rest.code, rest.stderr)
		assert.ElementsMatch(t, want, append(first.items(t), rest.items(t)...))
	}
}

func TestASpiderFileRunsFromItsCache(t *testing.T) {
	t.Parallel()
	shop, want := serveTeas(t)
	args := []string{"run", savedAs(t, "tea.toml", teaFile), shop.URL, "--cache", t.TempDir()}
	require.Equal(t, exitOK, runCLI(t, nil, args...).code)
	shop.Close()
	got := runCLI(t, nil, append(args, "--offline")...)
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.ElementsMatch(t, want, got.items(t))
}

func TestASpiderFilesSettings(t *testing.T) {
	t.Parallel()
	url, requests := servePages(t, map[string]string{"/": "<a href=a></a><a href=b></a>", "/a": "", "/b": ""})
	run := func(settings string, more ...string) result {
		file := savedAs(t, "shop.toml", "start = '"+url+"'\n[[page]]\nfollow = [{}]\n[settings]\n"+settings)
		return runCLI(t, nil, append([]string{"N=1", "run", file}, more...)...)
	}
	for settings, want := range map[string]string{
		"delay = 'soon'": "delay", "dealy = 1": "dealy: there is no such setting", "each = 'p'": "each: a spider file says",
		"browser = 'sh'": "browser: a spider file cannot", "require = 'name'": "require: --require",
	} {
		got := run(settings)
		assert.Equal(t, exitUsage, got.code, settings)
		assert.Contains(t, got.stderr, "shop.toml line 5: settings."+want)
	}
	assert.Zero(t, requests.Load())
	assert.Len(t, run("max-pages = '${N}'").items(t), 1)
	assert.Len(t, run("max-pages = 1", "--max-pages", "2").items(t), 2)

	dir := t.TempDir()
	require.Equal(t, exitOK, run("output = '"+filepath.Join(dir, "{spider}.csv")+"'").code)
	assert.FileExists(t, filepath.Join(dir, "shop.csv"))
}

func TestEveryLineOfAListHasItsRow(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/robots.txt":
			fmt.Fprint(w, "User-agent: *\nDisallow: /private")
		case "/old", "/older":
			http.Redirect(w, r, "/tea", http.StatusFound)
		case "/tea":
			fmt.Fprint(w, "<h1>Tea</h1>")
		case "/file":
			w.Header().Set("Content-Type", "application/zip")
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	var list string
	var want []map[string]any
	for line, result := range map[string][2]string{
		"/tea": {"/tea"}, "/tea#top": {"/tea"}, "/old": {"/tea"}, "/older": {"/tea"},
		"/gone": {"/gone", "status 404 Not Found"}, "/file": {"/file", "not HTML"}, "/private": {"/private", "robots.txt"},
	} {
		row := map[string]any{"url": server.URL + result[0], "input": host + line, "error": result[1]}
		if result[1] == "" {
			row["error"], row["name"] = nil, "Tea"
		}
		list, want = list+host+line+"\n", append(want, row)
	}
	args := []string{"site", "--urls", savedAs(t, "list.txt", list), "--depth", "0", "--field", "name=h1", "--state", t.TempDir()}
	first := runCLI(t, Disk(disk.New), append(args, "--max-pages", "2")...)
	rest := runCLI(t, Disk(disk.New), args...)
	require.Equal(t, exitOK, rest.code, rest.stderr)
	assert.ElementsMatch(t, want, append(first.items(t), rest.items(t)...))

	old := savedAs(t, "old.jsonl", "{}\n")
	got := runCLI(t, nil, "site", "--urls", savedAs(t, "list.txt", host+"/gone"), "-O", old)
	assert.NotEqual(t, exitOK, got.code)
	assertFile(t, "{}\n", old)
}

func TestAListedPageWithNoItemHasItsRow(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/tea": "<p>Green", "/bare": "<a href=/tea>Tea</a>"})
	list := savedAs(t, "list.txt", url+"/tea\n"+url+"/bare\n")
	tea := map[string]any{"url": url + "/tea", "input": url + "/tea", "error": nil, "text": "Green"}
	bare := map[string]any{"url": url + "/bare", "input": url + "/bare", "error": "no item"}

	got := runCLI(t, nil, "site", "--urls", list, "--each", "p", "--depth", "0")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.ElementsMatch(t, []map[string]any{tea, bare}, got.items(t))

	// Where links are followed, a listed page may be only the way to the items.
	got = runCLI(t, nil, "site", "--urls", list, "--each", "p", "--concurrency", "1")
	assert.Equal(t, []map[string]any{tea}, got.items(t))

	old := savedAs(t, "old.jsonl", "{}\n")
	for depth, list := range map[string]string{"0": list, "1": savedAs(t, "list.txt", url+"/bare\n"+url+"/gone\n")} {
		got = runCLI(t, nil, "site", "--urls", list, "--auto", "product", "--depth", depth, "-O", old)
		assert.Equal(t, exitLost, got.code, got.stderr)
		assert.Contains(t, got.stderr, "all the rows are errors")
		assertFile(t, "{}\n", old)
	}
	assert.Contains(t, runCLI(t, nil, "site", "--urls", list, "--each", ".typo", "--depth", "0").stderr, ".typo")
}

func TestAnErrorRowIsNoChange(t *testing.T) {
	t.Parallel()
	var soldOut atomic.Bool
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprint(w, "<h1>Shop</h1>"); r.URL.Path == "/tea" || !soldOut.Load() {
			fmt.Fprint(w, "<p>Green")
		}
	}))
	defer shop.Close()
	args := []string{"site", "--urls", savedAs(t, "list.txt", shop.URL+"/tea\n"+shop.URL+"/pot\n"), "--each", "p", "--depth", "0",
		"--changes", "--state", t.TempDir()}
	for _, want := range [][]any{{"new", "new"}, {"removed"}, nil} {
		got := runCLI(t, Disk(disk.New), args...)
		require.Equal(t, exitOK, got.code, got.stderr)
		var changes []any
		for _, item := range got.items(t) {
			changes = append(changes, item["change"])
		}
		assert.Equal(t, want, changes)
		soldOut.Store(true)
	}
}

func TestSiteChoosesPages(t *testing.T) {
	t.Parallel()
	url := smallShop(t)
	for args, want := range map[string][]string{
		"--items ^/tea": {"/tea"}, "--follow map": {"/", "/about"}, "-a follow=.p -a follow=a[href*=list]": {"/", "/list", "/tea"},
	} {
		got := runCLI(t, nil, append([]string{"site", url}, strings.Fields(args)...)...)
		assert.ElementsMatch(t, want, itemPaths(t, got, url), args)
	}
	for _, flag := range []string{"items", "follow"} {
		got := runCLI(t, nil, "site", url, "--"+flag, "typo")
		assert.Equal(t, exitLost, got.code)
		assert.Contains(t, got.stderr, flag+` "typo"`)
	}
	got := runCLI(t, nil, "site", url+"/list", "--each", ".p", "--max-items", "1")
	assert.Equal(t, exitOK, got.code, "the page that the limit cuts short has matched: %s", got.stderr)
	got = runCLI(t, nil, "site", url, "--depth", "0", "--config", writeConfig(t, "markdown = true\nmain = 'h1'"))
	assert.Equal(t, "# Home", got.items(t)[0]["markdown"])
}
