package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

var errBroken = errors.New("broken")

func TestItemsReachTheCapInOrderAndNeverPassIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inPipeline gauge
		var calls atomic.Int64
		s := scripted(func(_ context.Context, res *response, out *out) error {
			for i := range 150 {
				out.Item(fmt.Sprintf("%s %03d", pathOf(res), i))
			}
			return nil
		}, urls("http://a.test", 12)...).Pipe(func(_ context.Context, item string) (string, error) {
			defer inPipeline.enter()()
			time.Sleep(time.Duration(1+calls.Add(1)*7%23) * time.Millisecond)
			return item, nil
		})
		got := crawl(t, s, new(fakeWeb).config(engine.Config{}))
		require.NoError(t, got.err)
		assert.Equal(t, 100, inPipeline.peak)
		for _, path := range paths(12) {
			own := slices.DeleteFunc(slices.Clone(got.items), func(item string) bool { return !strings.HasPrefix(item, path+" ") })
			assert.Len(t, own, 150)
			assert.True(t, slices.IsSorted(own), "the items of %s keep their order", path)
		}
	})
}

func TestACallbackThatBreaksHalfWayKeepsItsOutput(t *testing.T) {
	for name, breakDown := range map[string]func(*response, *out) error{
		"error":             func(*response, *out) error { return errBroken },
		"panic":             func(*response, *out) error { panic(errBroken) },
		"invalid selector":  func(res *response, out *out) error { out.Item(res.Text("h1[")); return nil },
		"unlisted callback": func(_ *response, out *out) error { out.Follow("/x", unlisted{}); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			var failures atomic.Int64
			s := spider.New("test", script{
				OnParse: func(_ context.Context, res *response, out *out) error {
					out.Item(pathOf(res))
					if pathOf(res) != "/first" {
						return nil
					}
					out.Follow("/child", script{})
					return breakDown(res, out)
				},
				OnFail: func(_ context.Context, failure *spider.Failure, out *out) error {
					failures.Add(1)
					out.Item("errback of " + pathOf(failure.Response))
					out.Follow("/fallback", script{})
					panic("the errback breaks too")
				},
			}).StartAt("http://a.test/first")
			got := crawl(t, s, new(fakeWeb).config(engine.Config{}))
			assert.ElementsMatch(t, []string{"/first", "errback of /first", "/child", "/fallback"}, got.items)
			assert.EqualValues(t, 1, failures.Load())
			assert.Equal(t, engine.Causes{"callback": 1}, got.Failed)
			assert.EqualValues(t, 2, got.Parsed)
			assert.EqualError(t, got.err, "the crawl lost 1 of its requests")
		})
	}
}

type unlisted struct{}

func (unlisted) Parse(context.Context, *response, *out) error { return nil }

func TestAnEndlessCallbackIsHeldStarvesNoOtherAndIsUnwound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted atomic.Int64
		unwound := false
		s := scripted(func(ctx context.Context, res *response, out *out) error {
			if res.URL != "http://endless.test/1" {
				return walk(ctx, res, out)
			}
			defer func() { unwound = true }()
			for {
				emitted.Add(1)
				out.Item("more")
			}
		}, "http://endless.test/1", "http://a.test/1")
		web := &fakeWeb{handler: tree(7), latency: fixed(time.Millisecond)}
		eng := newEngine(t, s, web.config(engine.Config{}))

		var taken, lead int64
		var others []string
		for item, err := range eng.Items(t.Context()) {
			require.NoError(t, err)
			time.Sleep(time.Millisecond)
			if item == "more" {
				taken++
				lead = max(lead, emitted.Load()-taken)
			} else if others = append(others, item); len(others) == 7 {
				break
			}
			require.Less(t, taken, int64(20_000), "the other pages are starved")
		}
		assert.ElementsMatch(t, paths(7), others)
		assert.Less(t, lead, int64(2300), "two batches and the pipeline")
		assert.True(t, unwound)
		assert.Empty(t, eng.Stats().Failed)
	})
}

func TestOutputFromSeveralGoroutinesIsAllKept(t *testing.T) {
	s := scripted(func(_ context.Context, _ *response, out *out) error {
		var emitters sync.WaitGroup
		for _, path := range paths(200) {
			emitters.Go(func() { out.Item(path) })
		}
		emitters.Wait()
		return nil
	}, "http://a.test/")
	assert.ElementsMatch(t, paths(200), crawl(t, s, new(fakeWeb).config(engine.Config{})).items)
}

func TestASlowCallbacksOutputFlowsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scripted(func(ctx context.Context, res *response, out *out) error {
			out.Item(pathOf(res))
			out.Follow("/child", script{})
			<-ctx.Done()
			return ctx.Err()
		}, "http://a.test/first")
		start := time.Now()
		for item, err := range newEngine(t, s, new(fakeWeb).config(engine.Config{})).Items(t.Context()) {
			require.NoError(t, err)
			if item == "/child" {
				break
			}
		}
		assert.Less(t, time.Since(start), 20*time.Millisecond)
	})
}

func TestAnItemsTroubleCostsThatItemOnly(t *testing.T) {
	s := spider.New("numbers", numbers{}).StartAt("http://a.test/").Pipe(func(_ context.Context, n float64) (float64, error) {
		switch n {
		case 1:
			return 0, spider.Drop("odd")
		case 2:
			return 0, errBroken
		case 3:
			panic(errBroken)
		case 4:
			return math.NaN(), nil
		}
		return n, nil
	})
	eng, err := engine.New(s, new(fakeWeb).config(engine.Config{}))
	require.NoError(t, err)
	var written []string
	err = eng.Run(t.Context(), scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		rejected := &scraper.RejectedError{Causes: map[int]error{}}
		for i, item := range items {
			if string(item.JSON) == "5" {
				rejected.Causes[i] = errBroken
			} else {
				written = append(written, string(item.JSON))
			}
		}
		return rejected
	}))
	assert.EqualError(t, err, "the crawl lost 4 of its items")
	assert.Equal(t, []string{"0", "6"}, written)
	stats := eng.Stats()
	assert.EqualValues(t, 2, stats.Items)
	assert.Equal(t, engine.Causes{"odd": 1}, stats.Dropped)
	assert.Equal(t, engine.Causes{"pipeline": 2, "not encodable": 1, "rejected by a sink": 1}, stats.LostItems)
}

type numbers struct{}

func (numbers) Parse(_ context.Context, _ *response, out *spider.Out[float64]) error {
	for n := range 7 {
		out.Item(float64(n))
	}
	return nil
}

func TestACallbackCanAskForItsPageAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scripted(func(_ context.Context, res *response, out *out) error {
			out.Item(fmt.Sprint(pathOf(res), " try ", res.Request.Trail.Tries))
			if pathOf(res) == "/never" || res.Request.Trail.Tries == 0 {
				return spider.RetryAfter(time.Minute, errBroken)
			}
			return nil
		}, "http://a.test/soon", "http://a.test/never")
		got := crawl(t, s, new(fakeWeb).config(engine.Config{Retries: 2}))
		assert.ElementsMatch(t, []string{"/soon try 0", "/soon try 1", "/never try 0", "/never try 1", "/never try 2"}, got.items)
		assert.Equal(t, engine.Causes{"callback": 1}, got.Failed)
		assert.GreaterOrEqual(t, got.Elapsed, 2*time.Minute)
	})
}

func TestAwaitedFetchesNeverDeadlockAndKeepTheLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{latency: fixed(time.Second), handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/old" {
				http.Redirect(w, r, "/part", http.StatusFound)
				return
			}
			fmt.Fprint(w, r.URL.Path)
		}}
		s := scripted(func(ctx context.Context, res *response, out *out) error {
			parts, err := spider.FetchAll(ctx, spider.Request{URL: "/old"}, spider.Request{URL: "http://b.test/other"})
			if err == nil {
				out.Item(fmt.Sprintf("%s %s", parts[0].Body, parts[1].Body))
			}
			return err
		}, urls("http://a.test", 5)...).Pipe(func(ctx context.Context, item string) (string, error) {
			res, err := spider.Fetch(ctx, spider.Request{URL: "/image"})
			if err != nil {
				return "", err
			}
			return item + " " + string(res.Body), nil
		})
		tightest := engine.Config{Concurrency: 1, PerHost: 1, ConcurrentItems: 1, ResponseBudget: 1}
		got := crawl(t, s, web.config(tightest))
		require.NoError(t, got.err)
		assert.Equal(t, slices.Repeat([]string{"/part /other /image"}, 5), got.items)
		assert.Equal(t, 1, web.all.peak)
		assert.EqualValues(t, 15, got.Awaited)
	})
}

func TestACallbackFailsWithTheErrorOfItsAwaitedFetch(t *testing.T) {
	s := scripted(func(ctx context.Context, _ *response, _ *out) error {
		_, err := spider.Fetch(ctx, spider.Request{URL: "/missing"})
		return err
	}, "http://a.test/1")
	got := crawl(t, s, (&fakeWeb{handler: tree(1)}).config(engine.Config{}))
	assert.Equal(t, engine.Causes{"callback": 1}, got.Failed, "the page itself is not missing, so this is a loss")
}
