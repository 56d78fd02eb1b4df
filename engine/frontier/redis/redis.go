// Package redis keeps a job in Redis or Valkey, for any number of workers to share.
//
// A job has one partition on a single server and several in a cluster, and a host belongs to one of them. A worker
// talks to each partition in exchanges: one run of a Lua script that carries every operation made since the last. The
// script, in the folder lua, holds all the rules of the queue; this side batches, reconnects and repeats.
//
// A host's free slot goes to the waiting worker that holds the fewest, and between equals to the one served longest
// ago. A limit on pages or items is never passed. A job ends short of one only if a page that was counted has to be
// fetched again, as after a kill, and then fails or gives fewer items.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/engine/frontier"
)

const (
	defaultLease    = 30 * time.Second
	defaultPatience = 10 * time.Minute
	minLease        = 100 * time.Millisecond
	maxPartitions   = 256
)

// Options are the settings of one worker. They are defined apart so that the command line can fill them in without
// linking this package.
type Options = frontier.Sharing

// A Frontier is one worker's view of a job in Redis.
type Frontier struct {
	url      string
	settings Options

	*session // nil until Open

	opts        frontier.Options
	before      frontier.Tally // the job's when this worker joined
	cookies     *cookieSync
	incremental *incremental // nil unless the run is
	permits     hostTurns
	held        heldLeases
	reached     atomic.Pointer[limit] // the first that has refused this worker
	downloading atomic.Int64          // slots that are handed out, and one while Lease asks for more
	stamp       atomic.Int64          // of the newest state that this worker has saved or loaded

	leasing sync.Mutex // held by Lease

	// These belong to Push and Commit.
	seen   *seenCache
	outbox []frontier.Message
}

var _ frontier.Stored = (*Frontier)(nil)

// New returns a frontier on the server at a URL such as redis://user:password@host:6379/0, or rediss:// for TLS. For
// a cluster the URL names any of its nodes. New does not connect.
func New(url string, opts Options) (*Frontier, error) {
	if _, err := parseURL(url); err != nil {
		return nil, err
	}
	opts.Lease, opts.Patience = cmp.Or(opts.Lease, defaultLease), cmp.Or(opts.Patience, defaultPatience)
	switch {
	case opts.Lease < minLease:
		return nil, fmt.Errorf("a lease of %s is too short to renew; give at least %s", opts.Lease, minLease)
	case opts.Partitions < 0 || opts.Partitions > maxPartitions:
		return nil, fmt.Errorf("a job cannot have %d partitions; give 1 to %d", opts.Partitions, maxPartitions)
	}
	return &Frontier{url: url, settings: opts}, nil
}

// Open joins the job, and creates it if there is none.
func (f *Frontier) Open(ctx context.Context, opts frontier.Options) (frontier.Job, error) {
	settings := f.settings
	settings.Job = cmp.Or(settings.Job, opts.Spider)
	srv, err := dial(ctx, f.url, settings, opts.Logger)
	if err != nil {
		return frontier.Job{}, err
	}
	run, created, err := srv.openRun(ctx, opts)
	if err != nil {
		srv.close()
		return frontier.Job{}, err
	}
	f.session, f.opts, f.incremental = newSession(srv, run), opts, newIncremental(run)
	f.cookies = &cookieSync{store: opts.Cookies, root: f.parts[0]}
	f.seen, f.held.byToken = &seenCache{}, map[uint64]heldLease{}

	tally, err := f.join(ctx, !created)
	if err != nil {
		return frontier.Job{}, errors.Join(err, f.leave())
	}
	f.before = maps.Clone(tally)
	return frontier.Job{
		Run: run.ID, Started: run.Started, Durable: true, Resumed: !created, Tally: tally, Shared: f,
		Incremental: run.Incremental && run.Later, Verbatim: !run.StripsTracking,
	}, nil
}

func (f *Frontier) join(ctx context.Context, resumed bool) (frontier.Tally, error) {
	f.running.Go(f.listen)
	if len(f.parts) > 1 {
		f.running.Go(f.resendOld)
	}
	if _, err := f.onAll(ctx, "join"); err != nil {
		return nil, err
	}
	if err := f.cookies.catchUp(ctx, f.parts[0].view().now); err != nil {
		return nil, err
	}
	if resumed && f.opts.Retry != nil {
		if _, err := f.retry(ctx, f.opts.Retry); err != nil {
			return nil, err
		}
	}
	return f.Tally(ctx)
}

// Wake implements [frontier.Frontier].
func (f *Frontier) Wake() <-chan struct{} { return f.wake }

// Close puts back what this worker holds and disconnects. If the server is away, the leases expire instead.
func (f *Frontier) Close() error { return f.leave() }

// Tally implements [frontier.Shared].
func (f *Frontier) Tally(ctx context.Context) (frontier.Tally, error) {
	return f.readTally(ctx, f.run)
}
