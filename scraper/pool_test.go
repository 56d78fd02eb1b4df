package scraper_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
)

// A record is everything that an observer was told.
type record struct {
	values  []int
	endings []error
}

func subscribe(ctx context.Context, pool scraper.Pool[int, int]) (r record) {
	pool.Subscribe(ctx, scraper.Observer[int]{
		OnNext:      func(v int) { r.values = append(r.values, v) },
		OnError:     func(err error) { r.endings = append(r.endings, err) },
		OnCompleted: func() { r.endings = append(r.endings, nil) },
	})
	return r
}

func upTo(n int) []int { return slices.Collect(count(n, new(atomic.Int64))) }

func TestPoolDoesEachJobOnceInAThirdOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		var lengths []time.Duration
		var sum time.Duration
		for i := range 199 {
			lengths = append(lengths, time.Duration(10+random.IntN(91))*time.Millisecond)
			sum += lengths[i]
		}
		var busy gauge
		start := time.Now()
		got := subscribe(t.Context(), scraper.Pool[int, int]{
			Workers: 3,
			Jobs:    slices.Values(upTo(199)),
			Work:    func(_ context.Context, i int, _ func()) (int, error) { busy.sleep(lengths[i]); return i, nil },
		})
		assert.ElementsMatch(t, upTo(199), got.values)
		assert.Equal(t, []error{nil}, got.endings)
		assert.Equal(t, 3, busy.peak)
		assert.InDelta(t, sum/3, time.Since(start), float64(100*time.Millisecond), "within one job of a third")
	})
}

func TestPoolFinishesWhatIsHeldWhenTheGeneratorIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var drawn atomic.Int64
		got := subscribe(t.Context(), scraper.Pool[int, int]{
			Workers: 3,
			Jobs:    count(-1, &drawn),
			Work: func(_ context.Context, i int, closeJobs func()) (int, error) {
				if i == 10 {
					time.Sleep(time.Millisecond)
					closeJobs()
				} else {
					time.Sleep(time.Second)
				}
				return i, nil
			},
		})
		assert.ElementsMatch(t, upTo(12), got.values)
		assert.EqualValues(t, 12, drawn.Load())
		assert.Equal(t, []error{nil}, got.endings)
	})
}

func TestPoolOnAnError(t *testing.T) {
	work := func(ctx context.Context, i int, _ func()) (int, error) {
		if i == 4 {
			time.Sleep(time.Millisecond)
			return 0, errBroken
		}
		select {
		case <-time.After(time.Second):
			return i, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	tests := []struct {
		name          string
		goOn, inOrder bool
		values        []int
		ending        error
		took          time.Duration
	}{
		{name: "fails fast", values: []int{0, 1, 2}, ending: errBroken, took: time.Second + time.Millisecond},
		{name: "fails in its turn", inOrder: true, values: []int{0, 1, 2, 3}, ending: errBroken, took: 2 * time.Second},
		{name: "goes on", goOn: true, values: []int{0, 1, 2, 3, 5, 6, 7, 8}, took: 3 * time.Second},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := scraper.Pool[int, int]{Workers: 3, Jobs: slices.Values(upTo(9)), Work: work, InOrder: tt.inOrder}
				failed := map[int]error{}
				if tt.goOn {
					pool.OnJobError = func(job int, err error) { failed[job] = err }
					defer func() { assert.Equal(t, map[int]error{4: errBroken}, failed) }()
				}
				start := time.Now()
				got := subscribe(t.Context(), pool)
				assert.ElementsMatch(t, tt.values, got.values)
				assert.Equal(t, []error{tt.ending}, got.endings)
				assert.Equal(t, tt.took, time.Since(start))
			})
		})
	}
}

func TestPoolEndsWithTheContextsError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got := subscribe(ctx, scraper.Pool[int, int]{
		Workers:    2,
		Jobs:       count(-1, new(atomic.Int64)),
		Work:       func(ctx context.Context, _ int, _ func()) (int, error) { cancel(); return 0, ctx.Err() },
		OnJobError: func(int, error) { t.Error("a cancelled job has not failed") },
	})
	assert.Equal(t, []error{context.Canceled}, got.endings)
}

func TestPoolIsSlowedByItsConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var drawn atomic.Int64
		pool := scraper.Pool[int, int]{
			Workers: 3,
			Jobs:    count(-1, &drawn),
			Work:    func(_ context.Context, i int, _ func()) (int, error) { return i, nil },
		}
		seen := 0
		for _, err := range pool.Results(t.Context()) {
			require.NoError(t, err)
			seen++
			synctest.Wait()
			require.EqualValues(t, seen+3+3, drawn.Load(), "three wait in the buffer and three with the workers")
			if seen == 20 {
				break
			}
		}
	})
}

func ExamplePool() {
	pages := scraper.Pool[int, string]{
		Workers: 1,
		Jobs: func(yield func(int) bool) {
			for page := 1; yield(page); page++ {
			}
		},
		Work: func(_ context.Context, page int, closeJobs func()) (string, error) {
			if page == 3 {
				closeJobs()
			}
			return fmt.Sprint("page ", page), nil
		},
	}
	for page, err := range pages.Results(context.Background()) {
		fmt.Println(page, err)
	}
	// Output:
	// page 1 <nil>
	// page 2 <nil>
	// page 3 <nil>
}
