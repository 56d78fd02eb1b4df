package disk

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

const origin = "https://shop.test"

func options() frontier.Options {
	return frontier.Options{Spider: "shop", Pace: func(string) throttle.Pace { return throttle.Pace{Slots: 100} }}
}

// A place is a job's folder, with its store on a file system in memory, which is quick and needs no real waiting.
type place struct {
	t   testing.TB
	dir string
	fs  vfs.FS
}

func newPlace(t testing.TB) *place { return &place{t, filepath.Join(t.TempDir(), "job"), vfs.NewMem()} }

func (p *place) job(opts Options) *job { return &job{folder: folder{p.dir}, opts: opts, fs: p.fs} }

// A process is an open job, with methods that fail the test on an error. They name a request by its path.
type process struct {
	*job
	t    testing.TB
	info frontier.Job
}

func (p *place) open(opts Options) *process {
	p.t.Helper()
	j := p.job(opts)
	info, err := j.Open(p.t.Context(), options())
	require.NoError(p.t, err)
	return &process{j, p.t, info}
}

func entry(path string, depth int) frontier.Entry {
	req := &spider.Request{URL: origin + path, Trail: spider.Trail{Kind: "Page", Depth: depth}}
	return frontier.Entry{ID: frontier.Fingerprint(req), Request: req}
}

func pathOf(lease frontier.Lease) string { return strings.TrimPrefix(lease.Request.URL, origin) }

func (p *process) push(entries ...frontier.Entry) []frontier.Verdict {
	verdicts, err := p.Push(p.t.Context(), entries)
	require.NoError(p.t, err)
	return verdicts
}

// lease gives the slots back at once.
func (p *process) lease(n int) frontier.Offer {
	offer, err := p.Lease(p.t.Context(), n)
	require.NoError(p.t, err)
	for _, lease := range offer.Leases {
		p.Finish(lease.Slot, options().Pace(""), true)
	}
	return offer
}

func (p *process) commit(results ...frontier.Result) {
	require.NoError(p.t, p.Commit(p.t.Context(), frontier.Checkpoint{Results: results}))
}

func (p *process) value(key string) string {
	value, err := p.Load(p.t.Context(), key)
	require.NoError(p.t, err)
	return string(value)
}

func (p *process) exit() { require.NoError(p.t, p.Close()) }

// die ends the process as a kill would, after its last commit.
func (p *process) die() {
	close(p.closing)
	p.reporter.Wait()
	require.NoError(p.t, p.watch.file.Close())
	require.NoError(p.t, p.store.close())
}

func parsed(lease frontier.Lease) frontier.Result {
	return frontier.Result{Lease: lease, Step: frontier.Parsed, Tally: frontier.Tally{{Name: frontier.CountParsed}: 1}}
}
