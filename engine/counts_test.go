package engine_test

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

func TestCountsHoldAcrossRetriesAndResumes(t *testing.T) {
	onDiskAndInRedis(t, func(t *testing.T, job storedJob) {
		s := scripted(func(ctx context.Context, res *response, out *out) error {
			spider.Count(ctx, "page")
			switch trail := res.Request.Trail; {
			case pathOf(res) == "/1" && trail.Tries+trail.Retried == 0:
				return spider.RetryAfter(0, errBroken)
			case pathOf(res) == "/2" && trail.Retried < 2:
				return errBroken
			}
			for _, item := range paths(5) {
				out.Item(item)
			}
			return nil
		}).StartWith(func(ctx context.Context, out *out) error {
			n, err := spider.Saved[int](ctx, "n")
			for ; n < 3; n++ {
				spider.Count(ctx, "batch")
				out.Follow(urls("http://a.test", 3)[n], script{})
				out.Item("from the start")
				out.Save("n", n+1)
			}
			return err
		}).Pipe(func(ctx context.Context, item string) (string, error) {
			spider.Count(ctx, "item")
			return item, nil
		})
		var c crawled
		for _, limit := range []int64{2, 6, 0, 0, 0} {
			c = crawl(t, s, new(fakeWeb).config(engine.Config{Frontier: job(), MaxItems: limit}))
			job.retry(t)
		}
		require.NoError(t, c.err)
		assert.Equal(t, engine.Causes{"batch": 3, "page": 3, "item": 18}, c.Counts)
	})
}

func TestALimitOnErrorsEndsTheCrawl(t *testing.T) {
	for status, want := range map[int]error{http.StatusForbidden: engine.ErrTooManyErrors, http.StatusNotFound: nil} {
		synctest.Test(t, func(t *testing.T) {
			web := &fakeWeb{latency: fixed(1e9), handler: func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/1" {
					w.WriteHeader(status)
				}
			}}
			config := engine.Config{MaxErrors: 3, Concurrency: 1, Tolerate: 1}
			c := crawl(t, scripted(walk, urls("http://a.test", 20)...), web.config(config))
			require.ErrorIs(t, c.err, want)
			if want != nil {
				assert.Equal(t, engine.ErrorLimit, c.Reason)
				assert.Equal(t, int64(3), c.Failed.Total())
			}
		})
	}
}
