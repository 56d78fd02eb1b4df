package frontiertest

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

const (
	moment   = 40 * time.Millisecond // a delay that a check waits out
	patience = 20 * time.Second      // for what must happen at once or after a moment
	never    = time.Hour             // a delay that no check waits out
	plenty   = 100                   // more slots or leases than a check has requests
)

// A job is what one check works on. The check may change the options and the pace before it opens a worker.
type job struct {
	*require.Assertions

	t        *testing.T
	backend  Backend
	frontier func() frontier.Frontier
	opts     frontier.Options
	pace     throttle.Pace
}

func (b Backend) newJob(t *testing.T) *job {
	t.Helper()
	j := &job{Assertions: require.New(t), t: t, backend: b, frontier: b.NewJob(t), pace: throttle.Pace{Slots: plenty}}
	j.opts = frontier.Options{
		Spider:     "books",
		Pace:       func(string) throttle.Pace { return j.pace },
		PerAddress: plenty,
		Logger:     slog.New(slog.DiscardHandler),
	}
	return j
}

// A worker is an open frontier, with methods that fail the test on an error. They name a request "host/path".
type worker struct {
	*job
	frontier.Frontier

	info  frontier.Job
	close func()
}

func (j *job) open() *worker {
	f := j.frontier()
	info, err := f.Open(j.t.Context(), j.opts)
	j.NoError(err)
	w := &worker{job: j, Frontier: f, info: info, close: sync.OnceFunc(func() { j.NoError(f.Close()) })}
	j.t.Cleanup(w.close)
	return w
}

func (w *worker) reopen() *worker {
	w.commit()
	w.close()
	return w.open()
}

func (w *worker) isNew() {
	w.NotZero(w.info.Run)
	w.WithinDuration(time.Now(), w.info.Started, patience)
	w.False(w.info.Resumed)
	w.Empty(w.info.Tally)
	w.Zero(w.pending())
}

func (w *worker) push(entries ...frontier.Entry) []frontier.Verdict {
	verdicts, err := w.Push(w.t.Context(), entries)
	w.NoError(err)
	w.Len(verdicts, len(entries))
	return verdicts
}

func (w *worker) add(names ...string) []frontier.Verdict {
	entries := make([]frontier.Entry, len(names))
	for i, name := range names {
		entries[i] = page(name)
	}
	return w.push(entries...)
}

func (w *worker) offer(n int) frontier.Offer {
	offer, err := w.Lease(w.t.Context(), n)
	w.NoError(err)
	w.LessOrEqual(len(offer.Leases), n)
	return offer
}

func (w *worker) pending() int { return int(w.offer(0).Pending) }

// expect leases all that is on offer, which must be the named requests, and returns them in the order named.
func (w *worker) expect(want ...string) []frontier.Lease {
	got := w.offer(plenty).Leases
	w.ElementsMatch(want, names(got))
	leases := make([]frontier.Lease, 0, len(want))
	for _, wanted := range want {
		for _, lease := range got {
			if name(lease.Request) == wanted {
				leases = append(leases, lease)
			}
		}
	}
	return leases
}

// next waits for one lease as an engine does, so it fails if Wake or Offer.Wait would let the engine oversleep.
func (w *worker) next() frontier.Lease {
	deadline := time.After(patience)
	for {
		offer := w.offer(1)
		if len(offer.Leases) > 0 {
			return offer.Leases[0]
		}
		var timer <-chan time.Time
		if offer.Wait > 0 {
			timer = time.After(offer.Wait)
		}
		select {
		case <-w.Wake():
		case <-timer:
		case <-deadline:
			w.FailNow("neither Wake nor Offer.Wait led to a lease")
		}
	}
}

// wakes checks that the action, and nothing before it, sends a value on Wake.
func (w *worker) wakes(action func()) {
	select {
	case <-w.Wake():
	default:
	}
	action()
	select {
	case <-w.Wake():
	case <-time.After(patience):
		w.FailNow("Wake got no value")
	}
}

// permit waits for a slot of the host "a".
func (w *worker) permit(within time.Duration) (frontier.Slot, error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), within)
	defer cancel()
	return w.Permit(ctx, "a")
}

func (w *worker) finish(leases ...frontier.Lease) {
	for _, lease := range leases {
		w.Finish(lease.Slot, w.pace, true)
	}
}

func (w *worker) commit(results ...frontier.Result) {
	w.NoError(w.Commit(w.t.Context(), frontier.Checkpoint{Results: results}))
}

// settle gives back the slots of the results and commits them.
func (w *worker) settle(results ...frontier.Result) {
	for _, result := range results {
		w.finish(result.Lease)
	}
	w.commit(results...)
}

func (w *worker) claim(lease frontier.Lease, name string) bool {
	ok, err := w.Claim(w.t.Context(), lease, page(name).ID)
	w.NoError(err)
	return ok
}

func (w *worker) load(key string) string {
	value, err := w.Load(w.t.Context(), key)
	w.NoError(err)
	return string(value)
}

// drain parses all pending requests, one at a time, and returns their names in order.
func (w *worker) drain() []string {
	var order []string
	for w.pending() > 0 {
		lease := w.next()
		order = append(order, name(lease.Request))
		w.settle(parsed(lease))
	}
	return order
}

func page(name string) frontier.Entry { return ranked(name, 0, 0) }

func ranked(name string, priority, depth int) frontier.Entry {
	req := &spider.Request{URL: "https://" + name, Priority: priority, Trail: spider.Trail{Kind: "Page", Depth: depth}}
	return frontier.Entry{ID: frontier.Fingerprint(req), Request: req}
}

func name(req *spider.Request) string { return strings.TrimPrefix(req.URL, "https://") }

func names(leases []frontier.Lease) []string {
	all := make([]string, len(leases))
	for i, lease := range leases {
		all[i] = name(lease.Request)
	}
	return all
}

func parsed(lease frontier.Lease) frontier.Result {
	return frontier.Result{Lease: lease, Step: frontier.Parsed, Tally: frontier.Tally{{Name: frontier.CountParsed}: 1}}
}

func failed(lease frontier.Lease, cause string) frontier.Result {
	return frontier.Result{
		Lease: lease, Step: frontier.Failed, Cause: cause, Detail: "all about " + cause,
		Tally: frontier.Tally{{Name: frontier.CountFailed, Cause: cause}: 1},
	}
}

func retried(lease frontier.Lease, after time.Duration) frontier.Result {
	req := lease.Request.Clone()
	req.Trail.Tries++
	if after > 0 {
		req.NotBefore = time.Now().Add(after)
	}
	return frontier.Result{Lease: lease, Step: frontier.Requeued, Request: req}
}

func redirected(lease frontier.Lease, name string) frontier.Result {
	req := lease.Request.Clone()
	req.URL, req.Trail.Redirects = "https://"+name, append(req.Trail.Redirects, req.URL)
	return frontier.Result{Lease: lease, Step: frontier.Requeued, Request: req}
}
