package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// statuses answers /status/N/... with N, /to/PATH with a redirect, and anything else with an empty page.
func statuses(w http.ResponseWriter, r *http.Request) {
	switch parts := strings.Split(r.URL.Path, "/"); parts[1] {
	case "status":
		status, _ := strconv.Atoi(parts[2])
		w.WriteHeader(status)
	case "to":
		http.Redirect(w, r, "/"+parts[2], http.StatusFound)
	case "robots.txt":
		fmt.Fprint(w, "User-agent: *\nDisallow: /secret\n")
	}
}

func TestEveryRequestEndsInOneOutcomeAndOneEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := []string{
			"/a", "/a#top", "/to/a", "/b?x=1&y=2", "/b?y=2&x=1", "/secret", "/status/404", "/status/500",
			"http://elsewhere.test/", "mailto:x@a.test", "http://[bad",
		}
		s := scripted(func(_ context.Context, res *response, out *out) error {
			out.Item(pathOf(res))
			if res.Request.Trail.Depth > 0 {
				out.Follow("/deep", script{})
				return nil
			}
			for _, link := range links {
				out.Follow(link, script{})
			}
			return nil
		}, "http://a.test/").Within()
		var queued, skipped, failed, items, closed atomic.Int64
		config := (&fakeWeb{handler: statuses}).config(engine.Config{MaxDepth: 1, Hooks: engine.Hooks{
			OnQueued:  func(*spider.Request) { queued.Add(1) },
			OnSkipped: func(*spider.Request, string) { skipped.Add(1) },
			OnFailed:  func(*spider.Failure) { failed.Add(1) },
			OnItem:    func(scraper.Item) { items.Add(1) },
			OnClosed:  func(s engine.Stats, _ error) { closed.Add(s.Parsed) },
		}})
		config.IgnoreRobots = false

		got := crawl(t, s, config)
		assert.ElementsMatch(t, []string{"/", "/a", "/b?x=1&y=2"}, got.items)
		assert.Equal(t, engine.Causes{"status 404": 1, "status 500": 1}, got.Failed)
		assert.Equal(t, engine.Causes{"duplicate": 3, "robots.txt": 1, "offsite": 1, "invalid URL": 2, "depth": 2}, got.Skipped)
		assert.EqualValues(t, 1+len(links)+2, got.Requests())
		assert.Equal(t, []int64{7, 9, 2, 3, 3}, []int64{queued.Load(), skipped.Load(), failed.Load(), items.Load(), closed.Load()})
		assert.Equal(t, engine.Finished, got.Reason)
	})
}

func TestWhatCountsAsLost(t *testing.T) {
	tests := []struct {
		status, bad int
		tolerate    float64
		lost        int64
	}{
		{status: 404, bad: 10},
		{status: 403, bad: 2},
		{status: 403, bad: 3, lost: 3},
		{status: 500, bad: 1, lost: 1},
		{status: 500, bad: 1, tolerate: 0.05},
		{status: 500, bad: 2, tolerate: 0.05, lost: 2},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprintf("%+v", tt), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				starts := append(urls("http://a.test", 20-tt.bad), urls(fmt.Sprint("http://a.test/status/", tt.status), tt.bad)...)
				got := crawl(t, scripted(walk, starts...), (&fakeWeb{handler: statuses}).config(engine.Config{Tolerate: tt.tolerate}))
				if tt.lost == 0 {
					assert.NoError(t, got.err)
					return
				}
				var lost *engine.LostError
				require.ErrorAs(t, got.err, &lost)
				assert.Equal(t, tt.lost, lost.Requests)
			})
		})
	}
}

func TestRedirectsOntoOnePageAreParsedOnceAndNoted(t *testing.T) {
	got := crawl(t, scripted(walk, urls("http://a.test/to/login", 9)...), (&fakeWeb{handler: statuses}).config(engine.Config{}))
	assert.Equal(t, []string{"/login"}, got.items)
	assert.Equal(t, engine.Causes{"http://a.test/login": 8}, got.Collapsed)
}

func TestTheAnswerToAFormAndARepeatPassTheFilter(t *testing.T) {
	s := scripted(func(_ context.Context, res *response, out *out) error {
		out.Item(pathOf(res))
		if res.Request.Trail.Depth == 0 {
			out.Request(spider.Request{URL: "/to/home", Method: "post", Body: []byte("user=a")}, script{})
			out.Request(spider.Request{URL: "/to/home", Method: "POST", Body: []byte("user=a")}, script{})
			out.Request(spider.Request{URL: "/home", AllowDuplicate: true}, script{})
			out.Request(spider.Request{URL: "/home", AllowDuplicate: true}, script{})
		}
		return nil
	}, "http://a.test/home")
	got := crawl(t, s, (&fakeWeb{handler: statuses}).config(engine.Config{}))
	assert.Len(t, got.items, 4)
	assert.Equal(t, engine.Causes{"duplicate": 1}, got.Skipped)
}
