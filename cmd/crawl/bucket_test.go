package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/redistest"
	"github.com/trawl/trawl/internal/testkit/s3test"
)

// serveSixRows serves six pages that each link to the next and have one row, after calling visited.
func serveSixRows(t *testing.T, visited func(page int)) (url string, rows []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := int(r.URL.Path[1] - '0')
		visited(page)
		fmt.Fprintf(w, `<html><h1>row%d</h1><a href="/%d">next</a>`, page, min(page+1, 5))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/0", strings.Fields("row0 row1 row2 row3 row4 row5")
}

func rowsInBucket(server *s3test.Server) (rows []string) {
	for _, content := range server.Objects() {
		rows = append(rows, strings.Fields(content)[1:]...)
	}
	slices.Sort(rows)
	return rows
}

// The command is killed in mid-crawl, and whenever the server has stored an object of a new content but not yet said so.
func TestEachItemIsInTheBucketOnceAfterKills(t *testing.T) {
	t.Parallel()
	for _, output := range []string{"-o", "-O", "--batch-items 2 -o", "--batch-items 2 -O"} {
		t.Run(output, func(t *testing.T) {
			t.Parallel()
			var running atomic.Pointer[os.Process]
			var seen sync.Map
			var server *s3test.Server
			killOnce := func(moment string) {
				if _, again := seen.LoadOrStore(moment, true); !again {
					_ = running.Load().Kill()
				}
			}
			server = s3test.Start(t, func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if next.ServeHTTP(w, r); r.Method == http.MethodPut { // The answer is still in its buffer.
						killOnce(fmt.Sprint(server.Objects()))
					}
				})
			})
			url, want := serveSixRows(t, func(page int) {
				if page == 4 {
					killOnce("crawling")
				}
			})
			old := "rows.csv"
			if strings.Contains(output, "batch") {
				old = "rows-00007.csv"
			}
			if server.Put(old, "row\nold\n"); strings.HasSuffix(output, "-o") {
				want = append([]string{"old"}, want...)
			}
			state, kills := t.TempDir(), 0
			for _, limit := range []string{"3", "0", "0"} { // It is stopped, finished, and run once more.
				for code := -1; code != 0; {
					cmd := crawlCommand(strings.Fields(fmt.Sprintf("site %s --ignore-robots --field row=h1 --columns row "+
						"--max-pages %s --state %s %s s3://shop/rows.csv", url, limit, state, output))...)
					var log strings.Builder
					cmd.Env, cmd.Stderr = append(cmd.Env, server.Environ()...), &log
					require.NoError(t, cmd.Start())
					running.Store(cmd.Process)
					_ = cmd.Wait() // the code tells
					if code = cmd.ProcessState.ExitCode(); code != 0 {
						require.Equal(t, -1, code, log.String())
						kills++
					}
				}
			}
			assert.GreaterOrEqual(t, kills, 3)
			assert.Equal(t, want, rowsInBucket(server))
			left, _ := filepath.Glob(filepath.Join(state, "uploads", "*"))
			assert.Empty(t, left)
		})
	}
}

// The command is killed whenever the server has stored an object of a new key.
func TestKillsCostNoDownloadOrArchiveAndLeaveNoTemporaryFile(t *testing.T) {
	t.Parallel()
	var running atomic.Pointer[os.Process]
	var seen sync.Map
	server := s3test.Start(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if next.ServeHTTP(w, r); r.Method != http.MethodPut {
				return
			}
			if _, again := seen.LoadOrStore(r.URL.Path, true); !again {
				_ = running.Load().Kill()
			}
		})
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><img src="/a.png">%s`, r.URL.Path)
	}))
	defer site.Close()
	state, temporary := t.TempDir(), t.TempDir()
	for code := -1; code != 0; {
		cmd := crawlCommand(strings.Fields("site " + site.URL + " --ignore-robots --field i=img::attr(src) --download i " +
			"--download-dir s3://shop/files --warc s3://shop/all.warc -o s3://shop/items.jsonl --state " + state)...)
		var log strings.Builder
		cmd.Env, cmd.Stderr = append(append(cmd.Env, server.Environ()...), "TMPDIR="+temporary), &log
		require.NoError(t, cmd.Start())
		running.Store(cmd.Process)
		_ = cmd.Wait() // the code tells
		code = cmd.ProcessState.ExitCode()
		require.LessOrEqual(t, code, 0, log.String())
	}
	var item struct {
		Files []struct{ Path string } `json:"i_files"`
	}
	objects := server.Objects()
	require.NoError(t, json.Unmarshal([]byte(objects["items.jsonl"]), &item), "exactly one item")
	require.Len(t, item.Files, 1)
	assert.Equal(t, `<html><img src="/a.png">/a.png`, objects["files/"+item.Files[0].Path])
	assert.Contains(t, objects["all.warc"], ">/a.png")
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestEachWorkerWritesAnObjectOfItsOwn(t *testing.T) {
	t.Parallel()
	redis, cache := redistest.Start(t), t.TempDir()
	var opened sync.WaitGroup
	opened.Add(2)
	server := s3test.Start(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if next.ServeHTTP(w, r); r.Method == http.MethodDelete { // the end of a worker's check
				opened.Done()
			}
		})
	})
	url, want := serveSixRows(t, func(int) { opened.Wait() })
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() {
			cmd := crawlCommand("site", url, "--ignore-robots", "--field", "row=h1", "--columns", "row",
				"--state", redis.URL(), "-o", "s3://shop/rows.csv")
			cmd.Env, cmd.Stdout = append(append(cmd.Env, server.Environ()...), "XDG_CACHE_HOME="+cache), io.Discard
			assert.NoError(t, cmd.Run())
		})
	}
	workers.Wait()
	assert.Len(t, server.Objects(), 2)
	assert.Equal(t, want, rowsInBucket(server))
}
