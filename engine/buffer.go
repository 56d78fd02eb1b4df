package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A visit's output is committed whole when it ends, unless it grows past these or takes longer.
const (
	maxBatchOutputs = 1024
	maxBatchBytes   = 1 << 20
	maxWholeBytes   = 64 << 20 // for output that is to be kept together
	streamHold      = 2 * time.Millisecond
	durableHold     = 250 * time.Millisecond // committing a part means storing the response, so do it more rarely
)

// About what an item and a request take besides their text, up to their commit.
const (
	itemOverhead    = 256
	requestOverhead = 768
)

// heldOverhead stands for what a callback keeps while it waits for the committer: its page as parsed, and its next batch.
// Under the default budget, no download starts while six callbacks wait.
const heldOverhead = 4 << 20

var errDraining = errors.New("the crawl is stopping")

// A batch is what a visit has produced since the committer last took from it.
type batch struct {
	frontier.Result
	items   []scraper.Item
	found   []scraper.Item // for the monitors, in a run that gives only changes
	links   []frontier.Entry
	outputs int
	bytes   int64    // of the items and links
	refund  int64    // to the budget, once this is committed
	release []func() // likewise
}

// committed lets go of what was held for the batch.
func (b *batch) committed() {
	for _, release := range b.release {
		release()
	}
}

func (b *batch) count(name, cause string) { b.countN(name, cause, 1) }

func (b *batch) countN(name, cause string, n int64) {
	if n == 0 {
		return
	}
	if b.Tally == nil {
		b.Tally = frontier.Tally{}
	}
	b.Tally[frontier.Counter{Name: name, Cause: cause}] += n
}

func (b *batch) addItem(item scraper.Item) {
	b.items = append(b.items, item)
	b.bytes += int64(2*len(item.JSON) + itemOverhead) // the value is about as large as its JSON
}

func (b *batch) addLink(entry frontier.Entry) {
	b.links = append(b.links, entry)
	b.bytes += int64(len(entry.Request.URL) + len(entry.Request.Body) + len(entry.Request.Trail.Data) + requestOverhead)
}

func (b *batch) save(key string, value []byte) {
	if b.State == nil {
		b.State = map[string][]byte{}
	}
	b.State[key] = value
	b.bytes += int64(len(key) + len(value))
}

func (b *batch) saveAll(values map[string][]byte) {
	for key, value := range values {
		b.save(key, value)
	}
}

// countPushed counts the entries that a push has passed over, and returns how many it has queued.
func (b *batch) countPushed(hooks *Hooks, entries []frontier.Entry, verdicts []frontier.Verdict) (queued int64) {
	var counts [frontier.Unchanged + 1]int64
	for i, entry := range entries {
		counts[verdicts[i]]++
		hooks.pushed(entry.Request, verdicts[i])
	}
	b.countN(frontier.CountSkipped, skipDuplicate, counts[frontier.Duplicate])
	b.countN(frontier.CountSkipped, skipUnchanged, counts[frontier.Unchanged])
	return counts[frontier.Queued]
}

// An outputBuffer collects a visit's output until the committer takes it. Since the committer takes whatever is there when
// it gets to it, batches grow with the load.
type outputBuffer struct {
	budget  *budget
	commits *commitQueue
	control *control
	request frontier.ID
	durable bool

	mu      sync.Mutex
	batch   batch
	replay  *spider.Response // to store with the progress, in a durable job
	held    int64            // the response's charge on the budget
	charged int64            // the part of batch.bytes that is on the budget
	holdFor time.Duration    // zero: to the end
	finite  bool             // the callback has returned, so a stop need not cut its output short
	hasKeys bool             // of a Unique stage
	pinned  bool             // the response is to be stored even before any item is
	timer   *time.Timer
	queued  bool          // it waits for the committer
	taken   chan struct{} // closed when the committer has been here; nil if nobody waits for that
}

// downloaded takes over the charge for a body that was metered.
func (o *outputBuffer) downloaded(bytes int64) {
	o.batch.countN(countBytes, "", bytes)
	o.held += bytes
	o.hold(visitOverhead)
}

// hold charges the budget until the visit's result is committed.
func (o *outputBuffer) hold(bytes int64) {
	o.held += bytes
	o.budget.charge(bytes)
}

// keepTogether ends the commits in parts, for output that a replay could not skip.
func (o *outputBuffer) keepTogether() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.durable {
		o.holdFor = 0
		o.stopTimer()
	}
}

// allowDrain lets the output that is still in the pipeline through, although the crawl is stopping.
func (o *outputBuffer) allowDrain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finite = true
}

// hasProgress reports whether the response has given any item or saved value so far.
func (o *outputBuffer) hasProgress() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.batch.Progress.Done > o.batch.Progress.First
}

func (o *outputBuffer) holdsKey() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.hasKeys = true
}

// pin has the response stored with the next commit, so that a crash cannot change what the page gives.
func (o *outputBuffer) pin() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.replay != nil && o.holdFor > 0 && o.batch.Progress.Response == nil {
		o.pinned = true
		o.submit()
	}
}

// put adds one output. When the batch is full it waits for the committer, which keeps an endless callback in
// constant memory, and that is also where a stopping crawl unwinds one.
func (o *outputBuffer) put(ctx context.Context, add func(*batch)) error {
	o.mu.Lock()
	add(&o.batch)
	o.batch.outputs++
	full := o.batch.outputs >= maxBatchOutputs || o.batch.bytes >= maxBatchBytes
	if o.holdFor == 0 {
		full = o.batch.bytes >= maxWholeBytes
	}
	if o.timer == nil && !o.queued && o.holdFor > 0 {
		o.timer = time.AfterFunc(o.holdFor, o.timeUp)
	}
	finite := o.finite
	o.mu.Unlock()
	if !full {
		return ctx.Err()
	}
	if !finite && o.control.isStopping() {
		return errDraining
	}
	return o.flush(ctx)
}

func (o *outputBuffer) timeUp() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.timer != nil {
		o.submit()
	}
}

// flush waits until the committer has taken the batch.
func (o *outputBuffer) flush(ctx context.Context) error {
	o.mu.Lock()
	if o.taken == nil {
		o.taken = make(chan struct{})
		o.batch.bytes += heldOverhead
	}
	taken := o.taken
	o.submit()
	o.mu.Unlock()
	wake.Send(o.commits.urgent)
	select {
	case <-taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// close submits the last batch, which finish gives its step.
func (o *outputBuffer) close(finish func(*batch)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pinned = o.pinned || o.hasKeys
	o.attachReplay()
	o.replay = nil
	finish(&o.batch)
	if o.batch.Step == frontier.Parsed || o.batch.Step == frontier.Skipped {
		o.batch.Progress = frontier.Progress{}
	}
	o.batch.refund += o.held
	o.submit()
}

func (o *outputBuffer) attachReplay() {
	if p := &o.batch.Progress; p.Response == nil && (p.Done > p.First || o.pinned) {
		p.Response = o.replay
	}
}

func (o *outputBuffer) submit() {
	o.stopTimer()
	o.budget.charge(o.batch.bytes - o.charged)
	o.batch.refund += o.batch.bytes - o.charged
	o.charged = o.batch.bytes
	if !o.queued {
		o.queued = true
		o.commits.add(o)
	}
}

func (o *outputBuffer) stopTimer() {
	if o.timer != nil {
		o.timer.Stop()
		o.timer = nil
	}
}

// take is called by the committer.
func (o *outputBuffer) take() batch {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attachReplay()
	b := o.batch
	o.batch = batch{Result: frontier.Result{Lease: b.Lease, Progress: b.Progress}}
	o.queued, o.charged = false, 0
	if o.taken != nil {
		close(o.taken)
		o.taken = nil
	}
	return b
}
