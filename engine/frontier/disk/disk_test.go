package disk

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/frontiertest"
	"github.com/trawl/trawl/spider"
)

func TestConforms(t *testing.T) {
	t.Parallel()
	frontiertest.Run(t, frontiertest.Backend{NewJob: func(t *testing.T) func() frontier.Frontier {
		p := newPlace(t)
		return func() frontier.Frontier { return p.job(Options{}) }
	}})
}

func onDisk(t testing.TB) *place {
	p := newPlace(t)
	p.fs = vfs.Default
	return p
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	write := func(t testing.TB, path string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte("mine"), 0o600))
	}
	for want, prepare := range map[string]func(*place){
		"this is a file":             func(p *place) { write(p.t, p.dir) },
		"the folder holds notes.txt": func(p *place) { write(p.t, filepath.Join(p.dir, "notes.txt")) },
		"it has format 2":            func(p *place) { write(p.t, filepath.Join(p.dir, innerPrefix+"2", "store")) },
		"another process is running": func(p *place) { p.t.Cleanup(p.open(Options{}).exit) },
		"other start URLs or arguments": func(p *place) {
			first := p.open(Options{Input: "films"})
			first.push(entry("/", 0))
			first.exit()
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := newPlace(t)
			prepare(p)
			before, _ := os.ReadDir(p.dir)
			_, err := p.job(Options{Again: true}).Open(t.Context(), options())
			require.ErrorContains(t, err, want)
			require.ErrorContains(t, err, p.dir)
			after, _ := os.ReadDir(p.dir)
			assert.Len(t, after, len(before))
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	t.Parallel()
	p := onDisk(t)
	p.open(Options{}).exit()
	defer p.open(Options{}).exit()
	files := 0
	require.NoError(t, filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		if info, gone := os.Stat(path); gone == nil {
			files++
			assert.Zero(t, info.Mode().Perm()&0o077, path)
		}
		return err
	}))
	assert.Greater(t, files, 7)
}

func TestStatusOfARunningJob(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	running := p.open(Options{})
	defer running.exit()
	running.push(entry("/1", 0), entry("/2", 0), entry("/3", 0))
	running.commit(parsed(running.lease(1).Leases[0]))
	assert.Eventually(t, func() bool {
		status, err := p.job(Options{}).Status(t.Context())
		return err == nil && status.Pending == 2 && status.Tally.Sum(frontier.CountParsed) == 1
	}, 20*time.Second, 20*time.Millisecond)
}

// With more ranks than a queue has spans, the spans are merged over requests that are leased or gone.
func TestOrderHoldsWithManyPriorities(t *testing.T) {
	t.Parallel()
	p := newPlace(t).open(Options{})
	defer p.exit()
	random := rand.New(rand.NewPCG(1, 2))
	var waiting []int
	var leased []frontier.Lease
	for i := range 1500 {
		e := entry(fmt.Sprint("/", i), 0)
		e.Request.Priority = int(random.Int64()>>random.IntN(64)) * (1 - 2*random.IntN(2))
		p.push(e)
		if waiting = append(waiting, e.Request.Priority); i%3 > 0 {
			slices.Sort(waiting)
			leased = append(leased, p.lease(1).Leases[0])
			require.Equal(t, waiting[len(waiting)-1], leased[len(leased)-1].Request.Priority)
			waiting = waiting[:len(waiting)-1]
		}
		if len(leased) > 30 {
			k := random.IntN(len(leased))
			result := parsed(leased[k])
			if random.IntN(3) == 0 {
				result.Step, result.Request = frontier.Requeued, leased[k].Request
				waiting = append(waiting, result.Request.Priority)
			}
			p.commit(result)
			leased = slices.Delete(leased, k, k+1)
		}
	}
	assert.Len(t, p.lease(100).Leases, 100)
}

func TestRetryQueuesSeveralBatches(t *testing.T) {
	t.Parallel()
	place := newPlace(t)
	p := place.open(Options{})
	const n = retryBatch + 50
	for i := range n {
		p.push(entry(fmt.Sprint("/", i), 0))
		p.commit(failed(p.lease(1).Leases[0]))
	}
	p.exit()
	retried, err := place.job(Options{}).Retry(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, n, retried)
	p = place.open(Options{})
	defer p.exit()
	assert.Empty(t, p.info.Tally)
	assert.EqualValues(t, n, p.lease(0).Pending)
}

func failed(lease frontier.Lease) frontier.Result {
	return frontier.Result{
		Lease: lease, Step: frontier.Failed, Cause: "timeout", Detail: "no answer",
		Tally: frontier.Tally{{Name: frontier.CountFailed, Cause: "timeout"}: 1},
	}
}

func halfWay() frontier.Progress {
	return frontier.Progress{Done: 7, Response: &spider.Response{
		URL: origin + "/half", Status: 200, Header: http.Header{"Server": {"test"}}, Body: []byte("<p>"),
		Address: "192.0.2.1:443", Cached: true, Unchanged: true, Screenshot: []byte("PNG"),
	}}
}
