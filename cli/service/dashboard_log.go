package service

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
)

// maxListed is how many of a single crawl's failures are kept for its page.
const maxListed = 10_000

// A crawlLog is a frontier that notes what a single crawl's stats leave out: its failed requests, and its error.
type crawlLog struct {
	frontier.Frontier

	mu       sync.Mutex
	failures []Failure
	ended    time.Time
	err      error
}

func watchCrawl(config *engine.Config) *crawlLog {
	l := &crawlLog{Frontier: config.Frontier}
	if l.Frontier == nil {
		l.Frontier = frontier.NewMemory()
	}
	config.Frontier = wrapping(l, l.Frontier)
	onClosed := config.Hooks.OnClosed
	config.Hooks.OnClosed = func(stats engine.Stats, err error) {
		l.mu.Lock()
		l.ended, l.err = time.Now().UTC(), err
		l.mu.Unlock()
		if onClosed != nil {
			onClosed(stats, err)
		}
	}
	return l
}

func (l *crawlLog) Commit(ctx context.Context, checkpoint frontier.Checkpoint) error {
	if err := l.Frontier.Commit(ctx, checkpoint); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, result := range checkpoint.Results {
		if result.Step == frontier.Failed && len(l.failures) < maxListed {
			failure := frontier.Failure{Request: result.Lease.Request, Cause: result.Cause, Detail: clip(result.Detail)}
			l.failures = append(l.failures, FailureOf(failure))
		}
	}
	return nil
}

func (l *crawlLog) failuresFrom(n int) []Failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.failures[min(n, len(l.failures)):])
}

func (l *crawlLog) outcome() (ended time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended, l.err
}
