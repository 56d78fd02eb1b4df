package stage_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/stage"
	"github.com/trawl/trawl/spider"
)

type nothing struct{}

func (nothing) Parse(context.Context, *spider.Response, *spider.Out[int]) error { return nil }

func newCrawl(t testing.TB) context.Context {
	t.Helper()
	program, err := spider.New("numbers", nothing{}).Build(nil)
	require.NoError(t, err)
	return program.Context(t.Context(), nil)
}

// pass sends items through a stage as a crawl with this item cap does.
func pass(ctx context.Context, s stage.Func[int], itemCap int, items ...int) (kept []int, errs []error) {
	for item, err := range scraper.Parallel(ctx, slices.Values(items), scraper.NewLimit(itemCap), s) {
		if err != nil {
			errs = append(errs, err)
		} else {
			kept = append(kept, item)
		}
	}
	return kept, errs
}

func TestDrops(t *testing.T) {
	errOdd := errors.New("odd")
	tests := []struct {
		stage   stage.Func[int]
		kept    []int
		message string
	}{
		{stage.Filter("small", func(n int) bool { return n > 1 }), []int{2, 2, 3}, "item dropped: small"},
		{stage.Unique(func(n int) int { return n }), []int{0, 0, 1, 2, 3}, "item dropped: duplicate"},
		{
			stage.Validate(func(n int) error { return []error{nil, errOdd}[n%2] }),
			[]int{0, 0, 2, 2},
			"item dropped: invalid: odd",
		},
	}
	for _, test := range tests {
		for range 2 { // a second crawl starts afresh
			kept, errs := pass(newCrawl(t), test.stage, 1, 0, 0, 1, 2, 2, 3)
			assert.Equal(t, test.kept, kept)
			require.EqualError(t, errs[0], test.message)
			require.ErrorAs(t, errs[0], new(*spider.DropError))
		}
	}
}

func TestUniqueLetsOneOfManyPass(t *testing.T) {
	kept, _ := pass(newCrawl(t), stage.Unique(func(n int) int { return n }), 50, slices.Repeat([]int{7}, 500)...)
	assert.Equal(t, []int{7}, kept)
}

func TestSerial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		kept, errs := pass(t.Context(), stage.Serial(func(_ context.Context, n int) (int, error) {
			time.Sleep(time.Second)
			return 6 / n, nil
		}), 10, 1, 0, 2)
		assert.Equal(t, []int{6, 3}, kept)
		assert.Len(t, errs, 1, "a panic gives up the turn")
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

// doubler is a batch function that notes its sizes.
type doubler struct {
	mu    sync.Mutex
	sizes []int
}

func (d *doubler) process(_ context.Context, items []int) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sizes = append(d.sizes, len(items))
	for i := range items {
		items[i] *= 2
	}
	return nil
}

func TestBatch(t *testing.T) {
	tests := map[string]struct {
		size, itemCap, items int
		sizes                []int
		within               time.Duration
	}{
		"by size": {size: 5, itemCap: 100, items: 10, sizes: []int{5, 5}},
		"by time": {size: 5, itemCap: 100, items: 7, sizes: []int{5, 2}, within: time.Second},
		"larger than the cap": {
			size:    1000,
			itemCap: 10,
			items:   500,
			sizes:   slices.Repeat([]int{10}, 50),
			within:  1100 * time.Millisecond,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var d doubler
				var items, doubles []int
				for n := range test.items {
					items, doubles = append(items, n), append(doubles, 2*n)
				}
				start := time.Now()
				kept, _ := pass(t.Context(), stage.Batch(test.size, time.Second, d.process), test.itemCap, items...)
				assert.Equal(t, doubles, kept)
				assert.Equal(t, test.sizes, d.sizes)
				assert.LessOrEqual(t, time.Since(start), test.within)
			})
		})
	}
}

func TestBatchDoesNotTakeASlowStartForTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d doubler
		batch := stage.Batch(4, time.Second, d.process)
		pass(t.Context(), batch, 1, 1)
		time.Sleep(time.Second)
		var pages sync.WaitGroup
		for range 8 {
			pages.Go(func() { pass(t.Context(), batch, 1, 1) })
			time.Sleep(100 * time.Millisecond)
		}
		pages.Wait()
		assert.Equal(t, []int{1, 4, 4}, d.sizes)
	})
}

func TestBatchesGrowAgainOnceNoItemWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sizes []int
		ctx, batch := newCrawl(t), stage.Batch(50, time.Second, func(_ context.Context, items []int) error {
			sizes = append(sizes, len(items))
			return nil
		})
		pass(ctx, batch, 1, 1, 2)
		var items sync.WaitGroup
		for n := range 3 {
			time.Sleep(200 * time.Millisecond)
			items.Go(func() { pass(ctx, batch, 1, n) })
		}
		items.Wait()
		assert.Equal(t, []int{1, 1, 3}, sizes)
	})
}

func TestBatchFailureReachesEachItem(t *testing.T) {
	for _, process := range []func(context.Context, []int) error{
		func(context.Context, []int) error { return errors.New("broken") },
		func(context.Context, []int) error { panic("broken") },
	} {
		_, errs := pass(t.Context(), stage.Batch(3, time.Hour, process), 3, 1, 2, 3)
		require.Len(t, errs, 3)
		for _, err := range errs {
			require.ErrorContains(t, err, "broken")
		}
	}
}

func TestBatchOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batch := stage.Batch(5, time.Minute, new(doubler).process)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var first sync.WaitGroup
		first.Go(func() {
			_, err := batch(ctx, 1)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
		synctest.Wait()
		kept, _ := pass(t.Context(), batch, 1, 2)
		first.Wait()
		assert.Equal(t, []int{4}, kept)
	})
}
