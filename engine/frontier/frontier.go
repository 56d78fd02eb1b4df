// Package frontier holds the requests that wait, and owns all waiting: it hands out a request only when its host may
// be asked, so that a slow host holds up nobody.
//
// This package has the interface and the frontier in memory. Its sub-packages keep a job on disk and in Redis, and
// frontiertest holds them all to one contract.
package frontier

import (
	"context"
	"log/slog"
	"time"

	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// A Frontier is a queue for each host, and the set of requests seen. One engine opens it, uses it from many
// goroutines and closes it. Any error but the context's ends the crawl.
//
// A request is pushed, leased with one of its host's download slots, and settled by a commit; the slot is given back
// as soon as the download has finished. A frontier that several processes share renews its own leases while it is open.
type Frontier interface {
	Open(ctx context.Context, opts Options) (Job, error)

	// Push queues the entries whose IDs are new, checking and adding in one step, and returns a verdict for each.
	// They are safe from a crash once the next Commit has returned. The caller must not change their bodies later.
	Push(ctx context.Context, entries []Entry) ([]Verdict, error)

	// Lease hands out at most n requests whose hosts may be asked now, without waiting; n may be 0. Hosts take turns.
	// Within a host the order is [Options.Order], and a request keeps waiting until its NotBefore.
	Lease(ctx context.Context, n int) (Offer, error)

	// Wake gets a value when Lease may have more to offer for a reason other than the passing of time.
	Wake() <-chan struct{}

	// Permit waits for a download slot of host, for a fetch that is awaited. It goes before the host's queue.
	Permit(ctx context.Context, host string) (Slot, error)

	// Finish gives a slot back, once, and sets its host's pace. If the slot was not used, the next download need not
	// keep a gap to it. Finish does not wait.
	Finish(slot Slot, pace throttle.Pace, used bool)

	// Claim marks the ID of the page that a leased request was redirected to as seen. It reports false if another
	// request has pushed or claimed that ID. The same request may claim it again, as it does after a crash.
	// The page must be on the host of lease.Request.URL, since a shared frontier keeps its seen set by host.
	Claim(ctx context.Context, lease Lease, id ID) (bool, error)

	// Commit records a checkpoint, whole or not at all, and syncs it. Where leases can expire, the unit is the
	// result, and one whose lease was lost is ignored. Push, Commit and Outbox are called one at a time.
	Commit(ctx context.Context, checkpoint Checkpoint) error

	// Outbox returns the messages that this worker is to deliver: those of its results that counted, and those that
	// an earlier process or a dead worker has left.
	Outbox(ctx context.Context) ([]Message, error)

	// Load returns the last committed value of a key of the job's state, or nil.
	Load(ctx context.Context, key string) ([]byte, error)

	// Close puts back the requests that are still leased. It is called once if Open succeeded.
	Close() error
}

// Options are what an engine tells its frontier.
type Options struct {
	Spider string
	Order  Order
	// Pace returns the pace of a host that the frontier knows none for. It must not call the frontier.
	Pace func(host string) throttle.Pace
	// PerAddress limits the downloads from all hosts that share an address. A host's own Slots, if more, prevail.
	PerAddress int
	// Again asks for a new run if the last one is finished, as [Runs.Again] does.
	Again bool
	// Revalidate says that the server is to be asked about every page, so a new run is not incremental.
	Revalidate bool
	// Retry, if set, picks the failed requests that a resumed run queues again, as [Stored.Retry] does with all.
	Retry func(Failure) bool
	// Gate, if set, counts the slots together with the other frontiers of this process that use it.
	Gate *Gate
	// Cookies, if set, is kept with a durable job and in step among its workers.
	Cookies CookieStore
	Logger  *slog.Logger
}

// An Order says which of a host's requests goes first among those of the highest priority. Ties go to the first in.
type Order int

const (
	// DepthFirst takes the deepest, so that items flow early and the queue stays short.
	DepthFirst Order = iota
	// BreadthFirst takes the shallowest.
	BreadthFirst
	// LevelByLevel is BreadthFirst, and holds a request back while a shallower one of its host is leased or waits to
	// be tried again. A page is then first seen by its shortest way, which a depth limit needs.
	LevelByLevel
)

// A CookieStore holds a crawl's cookies. Its methods are safe for concurrent use.
type CookieStore interface {
	// Changes returns what has changed since the last call, by key. A nil value is a deletion.
	Changes() map[string][]byte
	// Apply takes such changes from an earlier run or another worker.
	Apply(changes map[string][]byte) error
}

// A Job is what an opened frontier holds.
type Job struct {
	Run     ID        // random; the same after a resume and for all workers
	Started time.Time // of the run
	Durable bool      // it outlives the process
	Resumed bool      // the run was begun before this Open
	Tally   Tally     // the sum of the run's committed results
	Shared  Shared    // nil unless the job can have workers in other processes
	// Incremental says that the run skips pages that an earlier one has fetched. A job's first run does not.
	Incremental bool
	// Verbatim says that the job's IDs are those of [VerbatimFingerprint], since an earlier version began it.
	Verbatim bool
}

// An Entry is a request to queue, under the host of its URL. The engine queues a spider's start as an entry with an
// empty URL, so that it too runs once and is taken over after a crash.
type Entry struct {
	ID      ID
	Request *spider.Request
	// Parent is the request whose callback emitted this one, if any. An incremental job learns from it which pages
	// lead to others. A lease does not have it.
	Parent ID
}

// FirstURL returns the URL that the request had before any redirect.
func (e Entry) FirstURL() string {
	if redirects := e.Request.Trail.Redirects; len(redirects) > 0 {
		return redirects[0]
	}
	return e.Request.URL
}

// A Verdict is what became of a pushed entry.
type Verdict uint8

// The verdicts.
const (
	Queued    Verdict = iota
	Duplicate         // its ID was seen in this run
	Unchanged         // it gave its items in an earlier run of an incremental job
)

// An Offer is the answer to [Frontier.Lease].
type Offer struct {
	Leases []Lease
	// Wait is how soon time alone may bring more. Zero means that only Wake will.
	Wait time.Duration
	// Pending counts the job's requests that are queued, delayed or leased, by any worker, and the messages in its
	// outbox. At zero the job is done.
	Pending int64
	// Spent names a limit of a [Shared] job that has refused this worker, once no request is left that may still
	// use a unit of it. Until then the worker stays, for those of a worker that dies are its to finish.
	Spent string
}

// A Lease is a request that one worker holds.
type Lease struct {
	Entry
	Slot     Slot
	Token    uint64 // the frontier's own mark for this lease
	Progress Progress
	Poison   bool // processes have kept dying while this request ran alone, so it is to be failed, not run
}

// A Slot is the right to one download from a host.
type Slot struct {
	Host  string
	Token uint64 // the frontier's own mark for this slot
}

// Shared is what the workers of a job count together.
type Shared interface {
	// Reserve takes for a lease one of the limit units that all workers share under name, and reports whether there
	// was one. A key that was granted is granted again at no cost. What the job's tally counts under name is taken
	// too. After a refusal, Lease hands out only requests that were begun before. See [Offer.Spent].
	Reserve(ctx context.Context, lease Lease, name, key string, limit int64) (bool, error)
	// ClaimKey gives a key of the run to the first request that asks, and reports whether that is lease's. The same
	// request may ask again, as it does after a crash.
	ClaimKey(ctx context.Context, lease Lease, key ID) (bool, error)
	// Tally returns the sum of all workers' committed results.
	Tally(ctx context.Context) (Tally, error)
	// Undelivered counts the messages in the job's outbox, whoever has them.
	Undelivered(ctx context.Context) (int64, error)
}
