package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/middleware/warc"
)

func smallShop(t *testing.T) string {
	url, _ := servePages(t, map[string]string{
		"/": `<title> The
			shop </title><h1>Home</h1><a href="/list#top">list</a> <a href="/gone">gone</a>
			<a href="http://elsewhere.test/">partner</a> <map><area href="/about"></map>`,
		"/about": `<title>About &amp; more</title>`,
		"/list": `<h1>List</h1><div class=p><b>Tea</b><i>hot</i><i>green</i><a href="/tea">more</a></div>
			<div class=p><b>Ice</b></div>`,
		"/tea": `<title>Tea</title>`,
	})
	return url
}

func TestSite(t *testing.T) {
	url := smallShop(t)
	tests := map[string]struct{ args, want []string }{
		"pages": {want: []string{
			`{"url":"/","status":200,"title":"The shop"}`, `{"url":"/about","status":200,"title":"About & more"}`,
			`{"url":"/list","status":200,"title":""}`, `{"url":"/tea","status":200,"title":"Tea"}`,
		}},
		"depth 0": {[]string{"--depth", "0", "--field", "h=h1"}, []string{`{"url":"/","h":"Home"}`}},
		"depth 1": {
			[]string{"--depth=1", "--field", "h=h1"},
			[]string{`{"url":"/","h":"Home"}`, `{"url":"/about","h":""}`, `{"url":"/list","h":"List"}`},
		},
		"allow and deny": {
			[]string{"--allow", "/list$", "--allow", "tea", "--deny", "/t", "--field", "h=h1"},
			[]string{`{"url":"/","h":"Home"}`, `{"url":"/list","h":"List"}`},
		},
		"allow by path": {
			[]string{"-a", "allow=^/a|^/x", "-a", "field=h=h1"}, []string{`{"url":"/","h":"Home"}`, `{"url":"/about","h":""}`},
		},
		"settings": {
			[]string{"--config", writeConfig(t, "deny = ['list', 'about']\n[field]\nh = 'h1'")},
			[]string{`{"url":"/","h":"Home"}`},
		},
		"each": {
			[]string{"--each", ".p", "--field=name=b", "--field=tags[]=i", "--field=link=a[href^='/']::attr(href)"},
			[]string{
				`{"url":"/list","name":"Tea","tags":["hot","green"],"link":"/tea"}`,
				`{"url":"/list","name":"Ice","tags":[],"link":""}`,
			},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			got := runCLI(t, nil, append([]string{"site", strings.TrimPrefix(url, "http://")}, tt.args...)...)
			require.Equal(t, exitOK, got.code, got.stderr)
			lines := strings.TrimSpace(strings.ReplaceAll(got.stdout, url, ""))
			assert.ElementsMatch(t, tt.want, strings.Split(lines, "\n"))
		})
	}
}

func TestSummaryAndStatsSayWhatWasLeftOut(t *testing.T) {
	url, path := smallShop(t), filepath.Join(t.TempDir(), "stats.json")
	got := runCLI(t, nil, "--stats", path, "--ignore-robots", "site", url)
	require.Equal(t, exitOK, got.code, got.stderr)
	for _, want := range []string{"4 pages, 4 items", "offsite (1)", "status 404 (1)", url + "/gone"} {
		assert.Contains(t, got.stderr, want)
	}

	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var stats engine.Stats
	require.NoError(t, json.Unmarshal(data, &stats))
	assert.EqualValues(t, 6, stats.Requests())
}

func TestExitCodes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			w.Write([]byte(`<html><a href="/broken">broken</a>`))
		case "/broken":
			w.WriteHeader(http.StatusInternalServerError)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for _, tt := range []struct {
		args []string
		code int
	}{
		{[]string{server.URL}, exitLost},
		{[]string{server.URL, "--tolerate", "50%"}, exitOK},
		{[]string{server.URL, "--max-pages", "1"}, exitOK},
		{[]string{server.URL + "/missing"}, exitFailed},
	} {
		got := runCLI(t, nil, append([]string{"site", "--retries", "0"}, tt.args...)...)
		assert.Equal(t, tt.code, got.code, "%v: %s", tt.args, got.stderr)
	}
}

// itemPaths returns the paths of a run's items.
func itemPaths(t *testing.T, got result, origin string) (paths []string) {
	t.Helper()
	require.Equal(t, exitOK, got.code, got.stderr)
	for _, item := range got.items(t) {
		paths = append(paths, strings.TrimPrefix(item["url"].(string), origin))
	}
	return paths
}

func TestSiteReadsAListOfURLs(t *testing.T) {
	url, other := smallShop(t), smallShop(t)
	list := "\uFEFFName;URL\r\nTea;" + strings.TrimPrefix(url, "http://") + "/tea\r\nList;" + other + "/list\r\n"
	file := filepath.Join(t.TempDir(), "list.csv")
	require.NoError(t, os.WriteFile(file, []byte(list), 0o666))
	piped := func(a *app) { a.stdin = strings.NewReader(list) }

	want := []string{"/about", "/tea", other + "/list", other + "/tea"}
	assert.ElementsMatch(t, want, itemPaths(t, runCLI(t, nil, "site", "--urls", file, url+"/about"), url))
	assert.ElementsMatch(t, want, itemPaths(t, runCLI(t, piped, "site", "--urls", "-", url+"/about"), url))
}

func TestSiteTakesTheChosenColumn(t *testing.T) {
	url := smallShop(t)
	list := savedAs(t, "list.csv", "Page,Referrer URL\n"+url+"/tea,"+url+"/about\n")
	assert.Equal(t, exitUsage, runCLI(t, nil, "site", "--urls", list).code)
	assert.Equal(t, []string{"/tea"}, itemPaths(t, runCLI(t, nil, "site", "--urls", list, "--url-column", "page"), url))
}

func TestSiteFollowsFramesAndCountsWhatItTurnsAway(t *testing.T) {
	url, _ := servePages(t, map[string]string{
		"/": `<frameset><frame src=menu><frame src=main><frame src=ad></frameset>`, "/menu": "", "/ad": "",
		"/main": `<iframe src=inner></iframe><iframe src="//elsewhere.test/"></iframe>`, "/inner": "",
	})
	got := runCLI(t, nil, "site", url, "--deny", "/ad")
	assert.ElementsMatch(t, []string{"/", "/menu", "/main", "/inner"}, itemPaths(t, got, url))
	assert.Contains(t, got.stderr, "links turned away by allow or deny (1)")
}

func TestSitemapLosesNoPageThatIsNamedLikeOne(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/{$}", titled(func(*http.Request) string { return "" }, "/blob/README.txt", "/map.xml"))
	mux.Handle("/blob/", titled(func(*http.Request) string { return "" }))
	mux.HandleFunc("/robots.txt", func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("Sitemap: /map.xml")) })
	mux.HandleFunc("/map.xml", func(w http.ResponseWriter, _ *http.Request) {
		w.Write([]byte(`<?xml version="1.0"?><urlset><url><loc>/blob/orphan</loc></url></urlset>`))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	got := runCLI(t, nil, "site", server.URL, "--sitemap", "--depth", "1")
	assert.ElementsMatch(t, []string{"/", "/blob/README.txt", "/blob/orphan"}, itemPaths(t, got, server.URL))
}

func TestSiteRefusesBadOptionsBeforeAnyRequest(t *testing.T) {
	url, requests := servePages(t, nil)
	options := Options(
		func(a *app) { a.stdin = strings.NewReader(strings.Repeat(url+"\n", 2000) + "soon\n") },
	)
	for want, args := range map[string][]string{
		"standard input: line 2001": {"--urls", "-"},
		"none.txt":                  {"--urls", "none.txt"},
		"directory":                 {"--urls", "."},
		"use --depth 1":             {"--sitemap", "--depth", "0"},
		"add markdown":              {"--main", "article"},
	} {
		got := runCLI(t, options, append([]string{"site", url}, args...)...)
		assert.Equal(t, exitUsage, got.code, args)
		assert.Contains(t, got.stderr, want)
	}
	assert.Zero(t, requests.Load())
}

func TestSiteWithSitemap(t *testing.T) {
	url, _ := servePages(t, map[string]string{
		"/":               `<a href="/maps/pages.xml">sitemap</a> <a href="/linked">linked</a>`,
		"/robots.txt":     "Sitemap: /maps/index.xml",
		"/maps/index.xml": `<sitemapindex><sitemap><loc>pages.xml</loc></sitemap></sitemapindex>`,
		"/maps/pages.xml": `<urlset><url><loc>/</loc></url><url><loc>/orphan</loc></url><url><loc>/denied</loc></url>
			<url><loc>http://elsewhere.test/</loc></url></urlset>`,
		"/linked": "", "/denied": "", "/deep": "", "/orphan": `<a href="/deep">deep</a>`,
	})
	bare := smallShop(t)
	for _, tt := range []struct{ args, want []string }{
		{[]string{url}, []string{"/", "/linked", "/orphan", "/deep"}},
		{[]string{url, "--depth", "1"}, []string{"/", "/linked", "/orphan"}},
		{[]string{url + "/maps/pages.xml", "--depth", "1"}, []string{"/", "/orphan"}},
		{[]string{bare + "/tea"}, []string{bare + "/tea"}},
	} {
		got := runCLI(t, nil, append([]string{"site", "--sitemap", "--deny", "denied"}, tt.args...)...)
		assert.ElementsMatch(t, tt.want, itemPaths(t, got, url), tt.args)
	}
}

func TestSiteIsListedAsASpider(t *testing.T) {
	got := runCLI(t, nil, "list")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Contains(t, got.stdout, "site")
}

func TestAnotherListIsAnotherJob(t *testing.T) {
	url, dir := smallShop(t), t.TempDir()
	run := func(list string) result {
		options := Options(Disk(disk.New), func(a *app) { a.stdin = strings.NewReader(list) })
		return runCLI(t, options, "site", "--urls", "-", "--state", dir)
	}
	assert.Equal(t, []string{"/tea"}, itemPaths(t, run(url+"/tea"), url))
	assert.Empty(t, itemPaths(t, run("url\r\n"+url+"/tea\r\n"), url))
	assert.Contains(t, run(url+"/about").stderr, "other start URLs")
}

func TestADownloadedFileIsNotAlsoTriedAsAPage(t *testing.T) {
	url, requests := servePages(t, map[string]string{
		"/": `<a href="a.pdf#page=2"></a><a href="next"></a>`, "/a.pdf": "%PDF", "/next": "<p>",
	})
	got := runCLI(t, nil, "site", url, "--ignore-robots", "--field", "file=a::attr(href)",
		"--download", "file", "--download-dir", t.TempDir())
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.ElementsMatch(t, []string{"/", "/next"}, itemPaths(t, got, url))
	assert.EqualValues(t, 3, requests.Load())
}

func TestADownloadedLinkWithoutAnExtensionIsAskedForOnce(t *testing.T) {
	var forFile atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("/{$}", titled(func(*http.Request) string { return "" }, "/get?id=1", "/page", "/gone?token=hunter2"))
	mux.Handle("/page", titled(func(*http.Request) string { return "Page" }))
	mux.HandleFunc("/get", func(w http.ResponseWriter, _ *http.Request) {
		forFile.Add(1)
		w.Write([]byte("%PDF-1.7"))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	got := runCLI(t, nil, "site", server.URL, "--field", "file[]=a::attr(href)",
		"--download", "file", "--download-dir", t.TempDir())
	assert.ElementsMatch(t, []string{"/", "/page"}, itemPaths(t, got, server.URL))
	assert.EqualValues(t, 1, forFile.Load())
	assert.Contains(t, got.stderr, "1 error on the items")
	assert.NotContains(t, got.stderr, "hunter2")
}

func TestSiteShowsNoCounterThatOnlyItsChecksNeed(t *testing.T) {
	got := runCLI(t, nil, "site", smallShop(t), "--each", "html", "--field", "title=title", "--stats", "-", "-O", os.DevNull)
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.NotContains(t, got.stderr+got.stdout, "pages with")
}

func TestAListsErrorRowsAreNeitherDataNorALoss(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/tea": "<title>Tea</title><p>Green"})
	list, dir := savedAs(t, "list.txt", url+"/tea\n"+url+"/tea#top\n"+url+"/gone\n"), t.TempDir()
	for want, flags := range map[int][]string{
		exitOK:   {"--require", "title", "--min-items", "2", "--markdown", "-O", filepath.Join(dir, "{path}.md"), "-O", "-"},
		exitLost: {"--min-items", "3"},
	} {
		got := runCLI(t, nil, append([]string{"site", "--urls", list, "--depth", "0"}, flags...)...)
		assert.Equal(t, want, got.code, got.stderr)
		assert.Contains(t, got.stdout, `"error":"status 404 Not Found"`)
	}
	assert.FileExists(t, filepath.Join(dir, "tea.md"))
}

func TestAQuietNightKeepsItsColumnsAndItsArchive(t *testing.T) {
	t.Parallel()
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("<title>Green tea</title>"))
	}))
	t.Cleanup(shop.Close)
	dir := t.TempDir()
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return strings.TrimPrefix(string(data), "\uFEFF")
	}
	for _, archive := range []string{"first.warc", "second.warc"} {
		got := runCLI(t, Options(Disk(disk.New), WARC(warc.New)), "site", shop.URL, "--ignore-robots", "--changes",
			"--state", filepath.Join(dir, "job"), "-O", filepath.Join(dir, "news.csv"), "--warc", filepath.Join(dir, archive))
		require.Equal(t, exitOK, got.code, got.stderr)
		assert.Contains(t, read(archive), "Green tea")
	}
	assert.Equal(t, "url,status,title,change", strings.TrimSpace(read("news.csv")))
}
