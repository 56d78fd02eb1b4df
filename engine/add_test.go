package engine_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

func addPage(t *testing.T, eng *engine.Engine[string], n int) error {
	return eng.Add(t.Context(), spider.Request{URL: fmt.Sprint("http://a.test/", n)}, script{})
}

func TestAnOpenCrawlTakesRequestsUntilItIsDrained(t *testing.T) {
	test := func(t *testing.T, job func() frontier.Frontier, durable bool) {
		for round := range 2 { // the second finds a finished job
			eng := newEngine(t, scripted(walk), new(fakeWeb).config(engine.Config{Frontier: job(), StayOpen: true}))
			var adders sync.WaitGroup
			for n := range 60 {
				adders.Go(func() { assert.NoError(t, addPage(t, eng, 1+n%(10+10*round))) })
			}
			go func() {
				adders.Wait()
				eng.Drain()
			}()
			c := drain(t, eng)
			require.NoError(t, c.err)
			if want := paths(10 + 10*round); durable {
				assert.ElementsMatch(t, want[10*round:], c.items)
				assert.Equal(t, int64(60+60*round), c.Requests())
			} else {
				assert.ElementsMatch(t, want, c.items)
			}
			assert.Equal(t, engine.Finished, c.Reason)
			require.ErrorIs(t, addPage(t, eng, 99), engine.ErrEnded)
		}
	}
	test(t, frontier.NewMemory, false)
	onDiskAndInRedis(t, func(t *testing.T, job storedJob) { test(t, func() frontier.Frontier { return job() }, true) })
}

func TestARequestAddedAsTheCrawlEndsIsCrawledOrRefused(t *testing.T) {
	for range 50 {
		eng := newEngine(t, scripted(walk, "http://a.test/1"), new(fakeWeb).config(engine.Config{}))
		added := make(chan int)
		go func() {
			n := 1
			for n < 5 && addPage(t, eng, n+1) == nil {
				n++
			}
			added <- n
		}()
		c := drain(t, eng)
		require.ElementsMatch(t, paths(<-added), c.items)
	}
}

func TestAddRefusesWhatCannotBeCrawled(t *testing.T) {
	eng := newEngine(t, scripted(walk), engine.Config{})
	require.ErrorContains(t, eng.Add(t.Context(), spider.Request{URL: "http://a.test"}, shelf{}), "shelf")
	require.Error(t, eng.Add(t.Context(), spider.Request{URL: "http://[bad"}, nil))
}
