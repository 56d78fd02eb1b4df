package engine

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/wake"
)

// errLimit interrupts a visit that would pass the page or item limit.
var errLimit = errors.New("the crawl has reached its limit")

// limits keeps the page and item limits exact. A page counts when it goes to its callback, and no more requests are
// out than could still count, so that none is downloaded in vain.
type limits struct {
	maxPages, maxItems int64
	shared             frontier.Shared // nil unless other workers count too
	control            *control
	errorsLeft         atomic.Int64 // with no limit it only falls below zero

	mu        sync.Mutex
	pages     int64
	items     int64
	undecided int64 // leased, and not yet known to be pages or not
	parsing   int   // visits that hold a counted page
	exhausted bool  // other workers have taken the remaining pages
}

func newLimits(config Config, control *control) *limits {
	l := &limits{maxPages: config.MaxPages, maxItems: config.MaxItems, control: control}
	l.errorsLeft.Store(config.MaxErrors)
	return l
}

func (l *limits) countError() {
	if l.errorsLeft.Add(-1) == 0 {
		l.control.stop(ErrorLimit, limitTime)
	}
}

// restore makes the limits count for the job as a whole. What other workers add from now on, the frontier counts.
func (l *limits) restore(job frontier.Job) {
	l.shared, l.pages, l.items = job.Shared, job.Tally.Sum(countPages), job.Tally.Sum(countItems)
	if l.maxItems > 0 && l.items >= l.maxItems {
		l.control.stop(ItemLimit, limitTime)
	}
}

func (l *limits) pageRoom() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.maxPages == 0:
		return math.MaxInt
	case l.exhausted:
		return 0
	default:
		return int(max(0, l.maxPages-l.pages-l.undecided))
	}
}

// pagesSpent reports whether the last page that may count has been parsed. byOthers says that other workers have had
// the rest.
func (l *limits) pagesSpent(byOthers bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.exhausted = l.exhausted || byOthers
	return l.maxPages > 0 && (l.pages >= l.maxPages || l.exhausted) && l.undecided == 0 && l.parsing == 0
}

// reserve takes a unit of a limit that workers share, or fails with errLimit. A refusal does not stop the crawl, for
// this worker may yet have to finish the pages of one that dies. It waits for the answer even if the visit is
// interrupted, for the frontier must know which requests hold a unit.
func (l *limits) reserve(ctx context.Context, lease frontier.Lease, name string, key func() string, limit int64) error {
	if l.shared == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	granted, err := l.shared.Reserve(context.WithoutCancel(ctx), lease, name, key(), limit)
	if err == nil && !granted {
		return errLimit
	}
	return l.control.fatal(ctx, err)
}

func (l *limits) leased() { l.change(func() { l.undecided++ }) }

// notAPage settles a lease whose request reaches no callback.
func (l *limits) notAPage() { l.change(func() { l.undecided-- }) }

// admitPage counts a page: that of a lease, which has its room already, or one that a start function fetches.
func (l *limits) admitPage(ctx context.Context, lease frontier.Lease, key func() string, leased bool) error {
	if l.maxPages == 0 {
		return nil
	}
	err := l.reserve(ctx, lease, countPages, key, l.maxPages)
	l.change(func() {
		if leased {
			l.undecided--
		}
		switch {
		case err != nil:
		case l.pages+l.undecided >= l.maxPages:
			err = errLimit
		default:
			l.pages++
			l.parsing++
		}
	})
	return err
}

// parsed ends the work on n admitted pages, of which some are to be tried again and so do not count.
func (l *limits) parsed(n, uncounted int) {
	l.change(func() {
		l.parsing -= n
		l.pages -= int64(uncounted)
	})
}

func (l *limits) change(f func()) {
	if l.maxPages == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	wake.Send(l.control.changed)
}

// admitItem counts an item, and stops the crawl with the last.
func (l *limits) admitItem(ctx context.Context, lease frontier.Lease, key func() string) error {
	if l.maxItems == 0 {
		return nil
	}
	if err := l.reserve(ctx, lease, countItems, key, l.maxItems); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items++
	if l.items >= l.maxItems {
		l.control.stop(ItemLimit, limitTime)
	}
	if l.items > l.maxItems {
		return errLimit
	}
	return nil
}
