package main

import (
	"bytes"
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

	"github.com/stretchr/testify/require"
)

var (
	kills    = flag.Int("kills", 36, "how often to kill the command, over all outputs")
	killSeed = flag.Uint64("kill-seed", 1, "the seed for the moments of the kills")
	hugePage = flag.Int("huge-page", 3000, "how many items the largest page gives")
)

const (
	killedPages  = 60
	itemsPerPage = 3
)

// serveRows serves a tree of pages with a few rows each, some behind a redirect, and one page with very many. That
// one has its rows in a new order each time, so a resumed job must parse the response that it had begun on.
func serveRows(t *testing.T) (url string, rows []string) {
	rowsOf := func(page int) (rows []string) {
		n := itemsPerPage
		if page == 5 {
			n = *hugePage
		}
		for i := range n {
			rows = append(rows, fmt.Sprintf("row-%d-%d", page, i))
		}
		return rows
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if target, moved := strings.CutPrefix(r.URL.Path, "/moved"); moved {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		page, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || page >= killedPages {
			http.NotFound(w, r)
			return
		}
		rows := rowsOf(page)
		rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		fmt.Fprintf(w, `<html><a href="/moved/%d"></a><a href="/%d"></a><a href="/%d"></a><a href="/%d"></a>`,
			2*page+1, 2*page+2, page/2, page+7)
		fmt.Fprint(w, "<li><b>", strings.Join(rows, "</b><li><b>"), "</b>")
	}))
	t.Cleanup(server.Close)
	for page := range killedPages {
		rows = append(rows, rowsOf(page)...)
	}
	slices.Sort(rows)
	return server.URL + "/0", rows
}

// live runs the command in dir, kills it after a while unless that is 0, and reports whether it was killed.
func live(t *testing.T, dir string, args []string, lifetime time.Duration) (killed bool) {
	t.Helper()
	var output bytes.Buffer
	cmd := crawlCommand(args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	require.NoError(t, cmd.Start())
	if lifetime > 0 {
		defer time.AfterFunc(lifetime, func() { _ = cmd.Process.Kill() }).Stop() // it may just have ended
	}
	err := cmd.Wait()
	if !cmd.ProcessState.Exited() && lifetime > 0 {
		return true
	}
	require.NoError(t, err, "%s", &output)
	return false
}

func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

func TestEachItemComesOnceWhateverTheMomentOfAKill(t *testing.T) {
	url, want := serveRows(t)
	outputs := []string{
		"-o rows.jsonl", "-o rows.json", "-o rows.csv", "-o rows.tsv", "-o rows.xml", "-o rows.xlsx", "-o rows.parquet",
		"-o rows.db", "-O rows.csv", "-O rows.db",
		"-o rows.jsonl.gz --batch-items 400", "-o rows.json --batch-items 400",
	}
	share := (*kills + len(outputs) - 1) / len(outputs)
	startup := timed(func() { live(t, t.TempDir(), []string{"--version"}, 0) })
	var jobs, total atomic.Int64
	t.Cleanup(func() { t.Logf("%d kills in %d jobs of %d items", total.Load(), jobs.Load(), len(want)) })

	for i, output := range outputs {
		t.Run(output, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*killSeed, uint64(i)))
			crawl := []string{"site", url, "--each", "li", "--field", "row=b"}
			args := slices.Concat(crawl, strings.Fields(output), []string{"--state", "job"})
			// The kills are spread over the time that a whole job takes here. One that is killed too early to get on
			// is killed during its recovery.
			whole := max(4*startup, 300*time.Millisecond)
			for left := share; left > 0; jobs.Add(1) {
				dir := t.TempDir()
				if old, replaced := strings.CutPrefix(output, "-O "); replaced {
					live(t, dir, append(crawl, "--max-pages=2", "-o", old), 0)
				}
				killed := 0
				for left > 0 && live(t, dir, args, startup/2+time.Duration(random.Float64()*float64(whole)/2)) {
					left, killed = left-1, killed+1
					total.Add(1)
					if killed%8 == 0 {
						whole *= 2
					}
				}
				if killed < 2 {
					whole /= 2
				}
				live(t, dir, args, 0)

				got := readRows(t, dir)
				slices.Sort(got)
				require.Len(t, got, len(want), "after %d kills", killed)
				require.True(t, slices.Equal(want, got), "a row is lost and another repeated, after %d kills", killed)
				hidden, _ := filepath.Glob(filepath.Join(dir, ".*"))
				require.Empty(t, hidden, "nothing is left beside the output")
				require.NoError(t, os.RemoveAll(dir))
			}
		})
	}
}
