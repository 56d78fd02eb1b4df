package scraper

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/trawl/trawl/internal/stack"
)

// A Limit is a number of slots that any number of [Parallel] loops share. Loops that wait get slots in turn, so a
// long one starves no other.
type Limit struct {
	// A channel serves its waiting senders first come, first served, and a loop waits for one slot at a time.
	taken chan struct{}
}

// NewLimit returns a limit of n slots, or of one if n is less.
func NewLimit(n int) *Limit { return &Limit{taken: make(chan struct{}, max(n, 1))} }

func (l *Limit) acquire(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case l.taken <- struct{}{}: // alone, it locks one channel and not two
		return true
	default:
	}
	select {
	case l.taken <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *Limit) release() { <-l.taken }

// Parallel calls fn for each value of seq, as many at once as limit has slots, and yields the results in the order of
// seq. It holds the producer at each value until a slot is free and while the loop body lags, so seq may be endless.
//
// A panic of fn is that value's error. If ctx ends before seq does, or seq panics, the results under way are followed
// by that error. Leaving the loop cancels the calls under way, and waits for them and for the producer.
func Parallel[V, R any](
	ctx context.Context, seq iter.Seq[V], limit *Limit, fn func(context.Context, V) (R, error),
) iter.Seq2[R, error] {
	return fanOut(ctx, seq, limit, true, fn)
}

// fanOut is the mechanism of both Parallel and Pool. One goroutine draws the jobs and workers do them; the loop
// body stays on the caller's.
func fanOut[J, R any](
	ctx context.Context, jobs iter.Seq[J], limit *Limit, inOrder bool, fn func(context.Context, J) (R, error),
) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		f := &fan[J, R]{limit: limit, inOrder: inOrder, fn: fn}
		f.queue, f.results = make(chan *task[J, R], cap(limit.taken)), make(chan *task[J, R], cap(limit.taken))
		defer func() {
			cancel()
			for range f.results { // closed when the producer and all workers have returned
			}
		}()
		go f.draw(ctx, jobs)

		for t := range f.results {
			t.running.Wait()
			if !yield(t.result, t.err) {
				return
			}
		}
		if f.cut != nil {
			var none R
			yield(none, f.cut)
		}
	}
}

type fan[J, R any] struct {
	limit   *Limit
	inOrder bool
	fn      func(context.Context, J) (R, error)

	// While a task is in the queue, some worker is free to take it. So quick tasks need few goroutines, and slow ones
	// get one each.
	queue   chan *task[J, R] // each has its slot
	free    atomic.Int32     // workers that are not running a task
	workers sync.WaitGroup

	results chan *task[J, R] // in order, tasks join it as they start; otherwise, as they finish
	cut     error            // why not all jobs were drawn; set before results is closed
}

type task[J, R any] struct {
	job     J
	result  R
	err     error
	running sync.WaitGroup
}

func (f *fan[J, R]) draw(ctx context.Context, jobs iter.Seq[J]) {
	stack.Reserve()
	defer func() {
		close(f.queue)
		f.workers.Wait()
		close(f.results)
	}()
	f.cut = Try(func() error {
		for job := range jobs {
			if !f.limit.acquire(ctx) {
				return context.Cause(ctx)
			}
			t := &task[J, R]{job: job}
			t.running.Add(1)
			if f.queue <- t; f.free.Load() == 0 {
				f.startWorker(ctx)
			}
			if f.inOrder {
				f.results <- t
			}
		}
		return nil
	})
}

func (f *fan[J, R]) startWorker(ctx context.Context) {
	f.free.Add(1)
	f.workers.Go(func() {
		stack.Reserve()
		for t := range f.queue {
			if f.free.Add(-1) == 0 && len(f.queue) > 0 {
				f.startWorker(ctx)
			}
			f.run(ctx, t)
			f.free.Add(1)
		}
	})
}

func (f *fan[J, R]) run(ctx context.Context, t *task[J, R]) {
	defer func() {
		t.running.Done()
		if !f.inOrder {
			f.results <- t // before the slot is free, so that a slow consumer slows the workers
		}
		f.limit.release()
	}()
	t.err = errGoexit // unless Try returns
	t.err = Try(func() (err error) {
		t.result, err = f.fn(ctx, t.job)
		return err
	})
}
