package scraper_test

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
)

// count yields 0 to n-1, without end if n is negative, and notes how many were drawn.
func count(n int, drawn *atomic.Int64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i != n; i++ {
			drawn.Add(1)
			if !yield(i) {
				return
			}
		}
	}
}

// A gauge notes the most calls that were under way at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) sleep(d time.Duration) {
	g.add(1)
	time.Sleep(d)
	g.add(-1)
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.peak = max(g.peak, g.now)
}

func TestParallelKeepsOrderAndOneCapAcrossLoops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := scraper.NewLimit(10)
		var inFlight gauge
		var loops sync.WaitGroup
		for range 4 {
			loops.Go(func() {
				want := 0
				for got, err := range scraper.Parallel(t.Context(), count(200, new(atomic.Int64)), limit,
					func(_ context.Context, i int) (int, error) {
						inFlight.sleep(time.Duration(1+i*7%13) * time.Millisecond)
						return i, nil
					}) {
					assert.NoError(t, err)
					assert.Equal(t, want, got)
					want++
				}
				assert.Equal(t, 200, want)
			})
		}
		loops.Wait()
		assert.Equal(t, 10, inFlight.peak)
	})
}

func TestParallelGivesSlotsInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := scraper.NewLimit(1)
		slow := func(_ context.Context, i int) (int, error) { time.Sleep(time.Second); return i, nil }
		ctx, cancel := context.WithCancel(t.Context())
		var endless sync.WaitGroup
		endless.Go(func() {
			for _, err := range scraper.Parallel(ctx, count(-1, new(atomic.Int64)), limit, slow) {
				if err != nil {
					assert.ErrorIs(t, err, context.Canceled)
				}
			}
		})
		synctest.Wait()
		start := time.Now()
		for _, err := range scraper.Parallel(ctx, count(5, new(atomic.Int64)), limit, slow) {
			require.NoError(t, err)
		}
		assert.Equal(t, 11*time.Second, time.Since(start), "the one under way, then five turns each")
		cancel()
		endless.Wait()
	})
}

func TestParallelHoldsAnEndlessProducerForASlowLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var drawn atomic.Int64
		for i, err := range scraper.Parallel(t.Context(), count(-1, &drawn), scraper.NewLimit(4),
			func(_ context.Context, i int) (int, error) { return i, nil }) {
			require.NoError(t, err)
			synctest.Wait()
			require.LessOrEqual(t, drawn.Load(), int64(i+1+4+1))
			if i == 50 {
				break
			}
		}
	})
}

func TestParallelReportsPanicsAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range scraper.Parallel(ctx, count(-1, new(atomic.Int64)), scraper.NewLimit(1),
		func(_ context.Context, i int) (int, error) {
			switch i {
			case 1:
				panic(errBroken)
			case 2:
				cancel()
			}
			return i, nil
		}) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 4)
	assert.NoError(t, errs[0])
	assert.ErrorIs(t, errs[1], errBroken)
	assert.NoError(t, errs[2])
	assert.ErrorIs(t, errs[3], context.Canceled)
}
