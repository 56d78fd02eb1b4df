package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

func TestLimitsAreExact(t *testing.T) {
	for _, limit := range []int64{1, 7, 100} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			web := &fakeWeb{handler: tree(1000)}
			got := crawl(t, scripted(walk, "http://a.test/1"), web.config(engine.Config{MaxPages: limit}))
			require.NoError(t, got.err)
			assert.Equal(t, engine.PageLimit, got.Reason)
			assert.Len(t, got.items, int(limit))
			assert.Equal(t, int(limit), web.count(), "no page is downloaded in vain")

			endless := scripted(func(_ context.Context, _ *response, out *out) error {
				for {
					out.Item("more")
				}
			}, urls("http://a.test", 5)...)
			got = crawl(t, endless, web.config(engine.Config{MaxItems: limit}))
			require.NoError(t, got.err)
			assert.Equal(t, engine.ItemLimit, got.Reason)
			assert.Len(t, got.items, int(limit))
			assert.Empty(t, got.Failed)
		})
	}
}

func TestTheLastPageWithinTheLimitGivesAllItsItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scripted(func(_ context.Context, _ *response, out *out) error {
			out.Follow("/next", script{})
			for range 3000 {
				time.Sleep(time.Second)
				out.Item("more")
			}
			return nil
		}, "http://a.test/")
		assert.Len(t, crawl(t, s, new(fakeWeb).config(engine.Config{MaxPages: 1})).items, 3000)
	})
}

func TestTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{handler: tree(1 << 30), latency: fixed(7 * time.Second)}
		got := crawl(t, scripted(walk, "http://a.test/1"), web.config(engine.Config{MaxTime: time.Minute}))
		require.NoError(t, got.err)
		assert.Equal(t, engine.TimeLimit, got.Reason)
		assert.InDelta(t, time.Minute, got.Elapsed, float64(time.Second))
	})
}

func TestADepthLimitCountsTheShortestWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := map[string]string{"/": "slow quick", "/quick": "detour", "/detour": "hub", "/slow": "hub", "/hub": "leaf", "/leaf": "beyond"}
		web := &fakeWeb{
			handler: func(w http.ResponseWriter, r *http.Request) {
				for link := range strings.FieldsSeq(links[r.URL.Path]) {
					fmt.Fprintf(w, `<a href="/%s">link</a>`, link)
				}
			},
			latency: func(r *http.Request) time.Duration {
				if r.URL.Path == "/slow" {
					return 10 * time.Second
				}
				return time.Millisecond
			},
		}
		got := crawl(t, scripted(walk, "http://a.test/"), web.config(engine.Config{MaxDepth: 3}))
		assert.ElementsMatch(t, []string{"/", "/quick", "/slow", "/detour", "/hub", "/leaf"}, got.items)
		assert.Equal(t, []string{"/"}, crawl(t, scripted(walk, "http://a.test/"), web.config(engine.Config{MaxDepth: engine.None})).items)
	})
}

func TestPriorityThenDepthThenFirstIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scripted(func(_ context.Context, res *response, out *out) error {
			if pathOf(res) == "/1" {
				out.Follow("/deep", script{})
				out.Request(spider.Request{URL: "/last", Priority: -1}, script{})
				out.Request(spider.Request{URL: "/urgent", Priority: 1}, script{})
			}
			return nil
		}, urls("http://a.test", 3)...)
		web := new(fakeWeb)
		require.NoError(t, crawl(t, s, web.config(engine.Config{Delay: time.Second})).err)
		assert.Equal(t, []string{"/1", "/urgent", "/deep", "/2", "/3", "/last"}, web.served)
	})
}

func TestSlowHostsHoldUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{latency: func(r *http.Request) time.Duration {
			if strings.HasPrefix(r.URL.Host, "slow") {
				return 500 * time.Millisecond
			}
			return 100 * time.Millisecond
		}}
		s := scripted(walk)
		for i := range 3 {
			s.StartAt(urls(fmt.Sprintf("http://slow%d.test", i), 20)...)
		}
		for i := range 20 {
			s.StartAt(urls(fmt.Sprintf("http://quick%d.test", i), 20)...)
		}
		got := crawl(t, s, web.config(engine.Config{PerHost: 2}))
		assert.Len(t, got.items, 460)
		assert.InDelta(t, 5*time.Second, got.Elapsed, float64(10*time.Millisecond))
		for host, inFlight := range web.byHost {
			assert.Equal(t, 2, inFlight.peak, host)
		}
	})
}

func TestEnginesCanShareHostLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := &fakeWeb{latency: fixed(time.Second)}
		config := web.config(engine.Config{Hosts: engine.NewHosts(engine.Config{PerHost: 3})})
		var engines sync.WaitGroup
		for range 4 {
			eng := newEngine(t, scripted(walk, urls("http://a.test", 10)...), config)
			engines.Go(func() { assert.Len(t, drain(t, eng).items, 10) })
		}
		engines.Wait()
		assert.Equal(t, 3, web.all.peak)
	})
}

func TestNoDownloadStartsWhileTheBudgetIsSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page := make([]byte, 1<<20)
		web := &fakeWeb{latency: fixed(time.Second), handler: func(w http.ResponseWriter, _ *http.Request) { w.Write(page) }}
		proceed := make(chan struct{})
		s := scripted(func(context.Context, *response, *out) error { <-proceed; return nil }, urls("http://a.test", 20)...)
		eng := newEngine(t, s, web.config(engine.Config{PerHost: 1, ResponseBudget: 4 << 20}))
		var running sync.WaitGroup
		running.Go(func() { assert.EqualValues(t, 20, drain(t, eng).Parsed) })
		time.Sleep(time.Hour)
		assert.Equal(t, 4, web.count())
		close(proceed)
		running.Wait()
	})
}

func TestStartRequestsAreDrawnLazily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var drawn atomic.Int64
		s := scripted(walk).StartWith(func(_ context.Context, out *out) error {
			for {
				out.Follow(fmt.Sprint("http://a.test/", drawn.Add(1)), script{})
			}
		})
		got := crawl(t, s, new(fakeWeb).config(engine.Config{MaxPages: 2000}))
		require.NoError(t, got.err)
		assert.Len(t, got.items, 2000)
		assert.Less(t, drawn.Load(), int64(3000))
	})
}

func TestAStartFunctionThatFailsIsALoss(t *testing.T) {
	s := scripted(walk, "http://a.test/").StartWith(func(context.Context, *out) error { return errBroken })
	got := crawl(t, s, new(fakeWeb).config(engine.Config{}))
	assert.Equal(t, []string{"/"}, got.items)
	assert.Equal(t, engine.Causes{"start": 1}, got.Failed)
	assert.Error(t, got.err)
}
