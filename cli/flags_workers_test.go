package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/internal/testkit/redistest"
)

func TestWorkerSettingsAreChecked(t *testing.T) {
	t.Parallel()
	url, requests := servePages(t, nil)
	state := redistest.Start(t).URL()
	for want, args := range map[string][]string{
		"add --state redis://HOST": {"site", url, "--wait"},
		"push adds to a job":       {"push", url, "--state", t.TempDir()},
		"no URL to push":           {"push", "--state", state},
		`URL "http://[bad"`:        {"push", url, "http://[bad", "--state", state},
		"no such file":             {"push", "--urls", filepath.Join(t.TempDir(), "none"), "--state", state},
		"give at least 100ms":      {"site", url, "--state", state, "--lease", "5ms"},
		"percent-encode":           {"site", url, "--state", strings.Replace(state, "//", "//:top/secret@", 1)},
	} {
		got := runCLI(t, Redis(redis.New), args...)
		assert.Equal(t, exitUsage, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.NotContains(t, got.stderr, "secret")
	}
	assert.Contains(t, runCLI(t, nil, "site", url, "--state", state).stderr, "pass cli.Redis(redis.New)")
	assert.Zero(t, requests.Load())
}

func TestPushedListGoesToTheOnlyJob(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/": "<title>Home</title>", "/0": "<title>First</title>"})
	state := redistest.Start(t).URL()
	run := func(args ...string) result {
		got := runCLI(t, Redis(redis.New), append(args, "--state", state)...)
		require.Zero(t, got.code, got.stderr)
		return got
	}
	run("site", url, "--job", "shop")

	list := fmt.Appendln(nil, url)
	for i := range pushBatch + 1 {
		list = fmt.Appendf(list, "%s/%d\n", url, i)
	}
	path := filepath.Join(t.TempDir(), "list.txt")
	require.NoError(t, os.WriteFile(path, list, 0o666))
	assert.Equal(t, "10,001 URLs queued, 1 seen before\n", run("push", "--urls", path).stdout)

	items := run("site", url, "--job", "shop", "--max-pages", "2").items(t)
	require.Len(t, items, 1)
	assert.Equal(t, "First", items[0]["title"])
}

func TestAPushedURLIsAskedForAsAStartURLIs(t *testing.T) {
	t.Parallel()
	shop := httptest.NewServer(titled(func(r *http.Request) string { return r.Method + " " + r.Header.Get("X-Shop") }))
	t.Cleanup(shop.Close)
	file := savedAs(t, "shop.toml", "[[page]]\nheaders = { X-Shop = 'tea' }\nform = { q = 'all' }\nfields = { title = 'title' }")
	state := redistest.Start(t).URL()
	run := func(args ...string) result { return runCLI(t, Redis(redis.New), append(args, "--state", state)...) }
	run("run", file, shop.URL)
	run("push", shop.URL+"/new")
	assert.Equal(t, []map[string]any{{"url": shop.URL + "/new", "title": "POST tea"}}, run("run", file, shop.URL).items(t))
}
