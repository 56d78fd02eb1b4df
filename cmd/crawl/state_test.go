package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A keptJob is "crawl site" with --state, on a site that the test can change.
type keptJob struct {
	t        *testing.T
	dir, url string

	mu    sync.Mutex
	links map[string]string // by path, between spaces; a path that is not here answers 404
	asked []string
}

func newKeptJob(t *testing.T, links map[string]string) *keptJob {
	j := &keptJob{t: t, dir: t.TempDir(), links: links}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.asked = append(j.asked, r.URL.Path)
		links, ok := j.links[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "<html><b>%s</b>", r.URL.Path)
		for link := range strings.FieldsSeq(links) {
			fmt.Fprintf(w, `<a href="%s"></a>`, link)
		}
	}))
	t.Cleanup(server.Close)
	j.url = server.URL
	return j
}

func (j *keptJob) change(path, links string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.links[path] = links
}

// run returns all that the command has printed.
func (j *keptJob) run(code int, args ...string) string {
	j.t.Helper()
	cmd := crawlCommand(append(args, "--state", "job")...)
	cmd.Dir = j.dir
	out, _ := cmd.CombinedOutput()
	require.Equal(j.t, code, cmd.ProcessState.ExitCode(), "%s", out)
	return string(out)
}

// crawl also returns the paths that the site was asked for.
func (j *keptJob) crawl(code int, flags ...string) (out string, asked []string) {
	j.t.Helper()
	args := []string{"site", j.url, "--field", "row=b", "--ignore-robots", "-o", "rows.jsonl"}
	out = j.run(code, append(args, flags...)...)
	j.mu.Lock()
	defer j.mu.Unlock()
	asked, j.asked = j.asked, nil
	return out, asked
}

func TestAStateThatIsAFileIsWrongUsage(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, nil)
	require.NoError(t, os.WriteFile(filepath.Join(j.dir, "job"), nil, 0o600))
	for _, args := range [][]string{{"site", j.url}, {"status"}, {"serve"}} {
		assert.Contains(t, j.run(2, args...), "is a file")
	}
}

func TestAJobIsResumedMendedAndRunAgain(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, map[string]string{"/": "/news", "/news": "/ /a /b /late", "/a": "/ /news /b", "/b": "/ /news"})
	assert.Contains(t, j.run(1, "status"), "no job")

	out, _ := j.crawl(0, "--max-pages=2")
	assert.Contains(t, out, "higher limit")
	assert.Contains(t, j.run(1, "site", j.url+"/other"), "other start URLs")
	_, asked := j.crawl(0)
	assert.ElementsMatch(t, []string{"/a", "/b", "/late"}, asked)

	out, asked = j.crawl(0)
	assert.Regexp(t, "(?s)already finished.*--again.*--incremental", out)
	assert.Empty(t, asked)

	var status struct{ Queued, Done, Failed int }
	require.NoError(t, json.Unmarshal([]byte(j.run(0, "status", "--json")), &status))
	assert.Equal(t, []int{0, 4, 1}, []int{status.Queued, status.Done, status.Failed})
	assert.Contains(t, j.run(0, "failed"), j.url+"/late\tstatus 404\t")
	assert.Contains(t, j.run(0, "retry"), "Queued 1 failed request")
	j.change("/late", "")
	_, asked = j.crawl(0)
	assert.Equal(t, []string{"/late"}, asked)
	assert.ElementsMatch(t, []string{"/", "/news", "/a", "/b", "/late"}, readRows(t, j.dir))

	j.change("/news", "/ /new /a /b")
	j.change("/new", "/a")
	_, asked = j.crawl(0, "--incremental")
	assert.ElementsMatch(t, []string{"/", "/news", "/new"}, asked)
	_, asked = j.crawl(0, "--again")
	assert.Len(t, asked, 5)
}

func TestFailedRequestsAreListedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, map[string]string{"/": "/a?token=hunter2", "/a": "/gone?api_key=hunter2"})
	j.crawl(0)
	for _, out := range []string{j.run(0, "failed"), j.run(0, "failed", "--json")} {
		assert.Contains(t, out, "/gone?api_key=(hidden)")
		assert.NotContains(t, out, "hunter2")
	}
}

func TestAJobRefusesAFeedThatWasChanged(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, map[string]string{"/": "/a", "/a": "/b", "/b": ""})
	j.crawl(0, "--max-pages=2")
	feed, aside := filepath.Join(j.dir, "rows.jsonl"), filepath.Join(j.dir, "aside")
	require.NoError(t, os.Rename(feed, aside))
	out, asked := j.crawl(1)
	assert.Contains(t, out, "rows.jsonl")
	assert.Empty(t, asked)

	require.NoError(t, os.Rename(aside, feed))
	j.crawl(0)
	assert.Equal(t, []string{"/", "/a", "/b"}, readRows(t, j.dir))
}

func TestAJobRefusesAnotherListOfURLs(t *testing.T) {
	t.Parallel()
	j := newKeptJob(t, map[string]string{"/a": "", "/b": ""})
	list := filepath.Join(j.dir, "urls.txt")
	require.NoError(t, os.WriteFile(list, []byte(j.url+"/a\n"), 0o600))
	j.run(0, "site", "--urls", list)
	require.NoError(t, os.WriteFile(list, []byte(j.url+"/b\n"), 0o600))
	assert.Contains(t, j.run(1, "site", "--urls", list), "--again")
	assert.Contains(t, j.run(0, "site", "--urls", list, "--again"), j.url+"/b")
}
