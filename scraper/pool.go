package scraper

import (
	"context"
	"iter"
	"sync/atomic"
)

// A Pool is workers that draw jobs from one lazy generator, as a stream of results. Each job is taken once, and only
// when a worker is free. A slow consumer slows the workers: at most Workers results wait for it.
type Pool[J, R any] struct {
	Workers int
	Jobs    iter.Seq[J]

	// Work does one job; a panic is its error. It calls closeJobs when it knows that there are no more, as on the
	// last page of a listing. The other workers then finish what they hold.
	Work func(ctx context.Context, job J, closeJobs func()) (R, error)

	// OnJobError, if set, gets each failed job, and the pool goes on. It never runs at the same time as the consumer.
	// Without it the pool fails fast: the first error cancels the other jobs and ends the stream.
	OnJobError func(job J, err error)

	// InOrder delivers results and errors in the jobs' order, not as they finish.
	InOrder bool
}

// Results runs the pool. An error is always the last thing in the stream. Leaving the loop cancels the jobs under way
// and waits for them.
func (p Pool[J, R]) Results(ctx context.Context) iter.Seq2[R, error] {
	type done struct {
		job    J
		result R
		err    error
	}
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		var closed atomic.Bool
		closeJobs := func() { closed.Store(true) }
		work := func(ctx context.Context, job J) (done, error) {
			d := done{job: job}
			d.err = Try(func() (err error) {
				d.result, err = p.Work(ctx, job, closeJobs)
				return err
			})
			if d.err != nil && p.OnJobError == nil {
				closeJobs()
				if !p.InOrder { // in order, the earlier jobs are still owed
					cancel(d.err)
				}
			}
			return d, nil
		}

		limit := NewLimit(p.Workers)
		for d, cut := range fanOut(ctx, p.drawWhenFree(ctx, limit, &closed), limit, p.InOrder, work) {
			switch {
			case cut != nil:
				cancel(cut)
			case d.err == nil:
				if !yield(d.result, nil) {
					return
				}
				continue
			case p.OnJobError != nil && ctx.Err() == nil:
				p.OnJobError(d.job, d.err)
				continue
			default:
				cancel(d.err)
			}
			break
		}
		if err := context.Cause(ctx); err != nil {
			var none R
			yield(none, err)
		}
	}
}

// drawWhenFree draws no job ahead of the workers, so that closing the generator drops none.
func (p Pool[J, R]) drawWhenFree(ctx context.Context, limit *Limit, closed *atomic.Bool) iter.Seq[J] {
	return func(yield func(J) bool) {
		for job := range p.Jobs {
			if !yield(job) || !limit.acquire(ctx) {
				return
			}
			limit.release()
			if closed.Load() {
				return
			}
		}
	}
}

// Subscribe runs the pool for an observer, and returns when that has had its ending.
func (p Pool[J, R]) Subscribe(ctx context.Context, observer Observer[R]) {
	observer.Consume(p.Results(ctx))
}
