package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/redistest"
)

var changeKills = flag.Int("change-kills", 4, "how often to kill a run with --changes; over 20 tries every kind of output")

func TestChangesAskTheServerAndExplainThemselves(t *testing.T) {
	t.Parallel()
	var pages atomic.Pointer[map[string]string]
	var notModified atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := (*pages.Load())[r.URL.Path]
		tag := strconv.Quote(page)
		if w.Header().Set("ETag", tag); !found {
			http.NotFound(w, r)
		} else if r.Header.Get("If-None-Match") == tag {
			notModified.Add(1)
			w.WriteHeader(http.StatusNotModified)
		} else {
			fmt.Fprint(w, "<html>", page)
		}
	}))
	defer server.Close()
	dir := t.TempDir()
	night := func(site map[string]string) (rows []string, summary string) {
		pages.Store(&site)
		code, summary := live(t, dir, strings.Fields("site "+server.URL+
			" --field title=h1 --field at=i --columns title --state job --changes --ignore-changes at -O news.csv"), 0)
		require.Zero(t, code, summary)
		data, err := os.ReadFile(filepath.Join(dir, "news.csv"))
		require.NoError(t, err)
		return strings.Fields(strings.TrimPrefix(string(data), "\uFEFF")), summary
	}
	const home = "<h1>home</h1><a href=a></a><a href=b></a><a href=c></a><a href=d></a>"
	night(map[string]string{"/": home, "/a": "<h1>a</h1><i>1", "/b": "<h1>b", "/c": "<h1>c"})
	site := map[string]string{"/": home, "/a": "<h1>a</h1><i>2", "/b": "<h1>B", "/d": "<h1>d"}
	rows, summary := night(site)
	assert.ElementsMatch(t, []string{"title,change", "B,changed", "c,removed", "d,new"}, rows)
	assert.Contains(t, summary, "1 new, 1 changed, 1 removed, 2 unchanged")
	assert.Equal(t, int64(1), notModified.Load())
	rows, _ = night(site)
	assert.Equal(t, []string{"title,change"}, rows)
	assert.Equal(t, int64(5), notModified.Load())
}

// serveNights serves listings whose rows are dealt to other pages on the second night, when a fifth each is new, changed
// and removed. It returns the rows that differ, as "ID@VERSION".
func serveNights(t *testing.T, second *atomic.Bool) (url string, want []string) {
	const pages, rows = 30, 1500
	version := func(id int, second bool) int {
		if second {
			return [...]int{1, 1, 2, 2, 0}[id%5]
		}
		return [...]int{1, 1, 0, 1, 1}[id%5]
	}
	for id := range rows {
		if was, is := version(id, false), version(id, true); was != is {
			want = append(want, fmt.Sprintf("%d@%d", id, max(was, is)))
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || page >= pages {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `<html><a href="/%d"></a><a href="/%d"></a>`, 2*page+1, 2*page+2)
		for _, id := range rand.Perm(rows) {
			home := id
			if second.Load() {
				home += id % 3
			}
			if v := version(id, second.Load()); v > 0 && (home%pages == page || id%7 == 0 && id/7%pages == page) {
				fmt.Fprintf(w, "<li><u>%d</u><b>%[1]d@%d</b><i>%d</i>", id, v, rand.Int())
			}
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/0", want
}

func TestEachChangeComesOnceWhateverTheMomentOfAKill(t *testing.T) {
	t.Parallel()
	outputs := []string{"rows.csv", "rows.db in Redis"}
	if *changeKills > 20 {
		outputs = append(outputs, "rows.jsonl", "rows.json", "rows.xml", "rows.xlsx", "rows.parquet", "rows.db")
	}
	redis := redistest.Start(t)
	var jobs, total atomic.Int64
	t.Cleanup(func() { t.Logf("%d kills in %d jobs", total.Load(), jobs.Load()) })
	for i, output := range outputs {
		t.Run(output, func(t *testing.T) {
			t.Parallel()
			var second atomic.Bool
			url, want := serveNights(t, &second)
			random := rand.New(rand.NewPCG(*killSeed, uint64(i)))
			output, shared := strings.CutSuffix(output, " in Redis")
			crawl := strings.Fields("site " + url +
				" --each li --field id=u --field row=b --field views=i --changes --key id --ignore-changes url,views --lease 500ms")
			for left := *changeKills / len(outputs); left > 0; {
				j := killedJob{T: t, dir: t.TempDir(), state: []string{"--state", "job"}, workers: 1}
				if name := fmt.Sprint(jobs.Add(1)); shared {
					j.state, j.workers = []string{"--state", redis.URL(), "--job", name}, 2
				}
				second.Store(false)
				j.args = slices.Concat(crawl, []string{"-o", "first.jsonl"})
				whole := timed(func() { j.run(0) })

				second.Store(true)
				j.args = slices.Concat(crawl, []string{"-o", output})
				for killed := j.workers; left > 0 && killed == j.workers; whole += whole / 8 {
					lifetimes := make([]time.Duration, j.workers)
					for i := range lifetimes {
						lifetimes[i] = time.Duration((0.2 + random.Float64()*0.8) * float64(whole))
					}
					killed = j.run(lifetimes...)
					left -= killed
					total.Add(int64(killed))
				}
				j.run(0)
				require.ElementsMatch(t, want, readRows(t, j.dir))
			}
		})
	}
}
