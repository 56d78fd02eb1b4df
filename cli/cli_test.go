package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A result is how a run of the command line ended.
type result struct {
	code           int
	stdout, stderr string
}

// runCLI runs the command line in this process: as the crawl command, unless options bring a spider. Leading
// arguments such as CRAWL_DELAY=1s are the environment.
func runCLI(t *testing.T, options Option, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	p := process{
		name: "crawl", stdin: strings.NewReader(""), stdout: &stdout, stderr: &stderr, interrupted: t.Context(),
	}
	for len(args) > 0 && strings.Contains(args[0], "=") && !strings.HasPrefix(args[0], "-") {
		p.environ, args = append(p.environ, args[0]), args[1:]
	}
	p.args = args
	if options == nil {
		options = Options()
	}
	code := p.run(options, func(a *app) { a.isTool = len(a.spiders) == 0 })
	return result{code, stdout.String(), stderr.String()}
}

// items returns the JSON Lines of standard output.
func (r result) items(t *testing.T) (items []map[string]any) {
	t.Helper()
	for line := range strings.Lines(r.stdout) {
		var item map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &item), line)
		items = append(items, item)
	}
	return items
}

// servePages serves HTML by path, and 404 elsewhere. It counts the requests.
func servePages(t *testing.T, pages map[string]string) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		page, ok := pages[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		w.Write([]byte(page))
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestBadInputGetsOneLineBeforeAnyRequest(t *testing.T) {
	url, requests := servePages(t, map[string]string{"/": "<title>Home</title>"})
	dir := t.TempDir()
	kept := filepath.Join(dir, "kept.jsonl")
	require.NoError(t, os.WriteFile(kept, []byte("{\"old\":1}\n"), 0o666))

	for want, args := range map[string][]string{
		"unknown flag: --colour":  {url, "--colour"},
		"whole number of 1":       {url, "--per-host", "0"},
		"whole number of 0":       {url, "--max-pages", "ten"},
		"a time such as":          {url, "--delay", "-1s"},
		"a share from 0 to 1":     {url, "--tolerate", "5"},
		"no start URL":            {},
		`start URL "http://[bad"`: {url, "http://[bad"},
		`start URL "ftp://x/"`:    {"ftp://x/"},
		"NAME=SELECTOR":           {url, "--field", "a[rel=next]"},
		"h1[":                     {url, "--field", "title=h1["},
		"given twice":             {url, "--field", "a=h1", "--field", "a=h2"},
		"each":                    {url, "--each", ">>"},
		`allow "("`:               {url, "--allow", "("},
		"KEY=VALUE":               {url, "-a", "key"},
		"no folder":               {url, "--stats", filepath.Join(dir, "none", "stats.json")},
	} {
		t.Run(want, func(t *testing.T) {
			got := runCLI(t, nil, append([]string{"site", "-O", kept}, args...)...)
			assert.Equal(t, exitUsage, got.code)
			assert.Contains(t, got.stderr, want)
			assert.Equal(t, 1, strings.Count(got.stderr, "\n"), got.stderr)
		})
	}
	assert.Zero(t, requests.Load())
	data, err := os.ReadFile(kept)
	require.NoError(t, err)
	assert.Equal(t, "{\"old\":1}\n", string(data))
}

func TestWrongUsageNeverExitsWithZero(t *testing.T) {
	for args, want := range map[string]string{
		"-o items.csv":   "name a command",
		"completion zch": `unknown command "zch"`,
		"startproject x": `unknown command "startproject" for "crawl"; try new (see crawl --help)`,
		"new":            "(see crawl new --help)",
	} {
		got := runCLI(t, nil, strings.Fields(args)...)
		assert.Equal(t, exitUsage, got.code, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
	assert.Contains(t, runCLI(t, nil).stdout, "Available Commands")
	assert.Contains(t, runCLI(t, nil, "completion", "zsh").stdout, "#compdef crawl")
}
