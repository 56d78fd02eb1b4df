package engine

import (
	"context"
	"iter"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
)

// A fencedFrontier keeps abandoned callbacks and stages, which may outlive the crawl, away from its closed store. It
// also lets the dispatcher and the committer take turns at writing.
type fencedFrontier struct {
	frontier.Frontier
	writing sync.Mutex

	mu     sync.RWMutex
	closed bool
}

func (f *fencedFrontier) Push(ctx context.Context, entries []frontier.Entry) ([]frontier.Verdict, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.Frontier.Push(ctx, entries)
}

func (f *fencedFrontier) Commit(ctx context.Context, checkpoint frontier.Checkpoint) error {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.Frontier.Commit(ctx, checkpoint)
}

func (f *fencedFrontier) Outbox(ctx context.Context) ([]frontier.Message, error) {
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.Frontier.Outbox(ctx)
}

// Scan is only for a frontier that is a [frontier.Scanner].
func (f *fencedFrontier) Scan(ctx context.Context, prefix string) iter.Seq2[frontier.Value, error] {
	return f.Frontier.(frontier.Scanner).Scan(ctx, prefix)
}

func (f *fencedFrontier) Load(ctx context.Context, key string) ([]byte, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.closed {
		return nil, errDraining
	}
	return f.Frontier.Load(ctx, key)
}

func (f *fencedFrontier) Claim(ctx context.Context, lease frontier.Lease, id frontier.ID) (bool, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.closed {
		return false, errDraining
	}
	return f.Frontier.Claim(ctx, lease, id)
}

func (f *fencedFrontier) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return f.Frontier.Close()
}
