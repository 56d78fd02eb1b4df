package service

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// stallingSite answers in place of the network. Its home page links to one that is broken and one that never comes.
func stallingSite(middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		switch {
		case strings.HasSuffix(req.URL, "/broken"):
			return nil, errors.New("out of order")
		case strings.HasSuffix(req.URL, "/slow"):
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return &spider.Response{
			Request: req, URL: req.URL, Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}},
			Body: []byte(`<html><a href="/broken"></a><a href="/slow"></a>`),
		}, nil
	}
}

func newOffline(t *testing.T) *Service {
	s, err := New(Config{
		Spiders: []spider.Recipe{site.Recipe{}}, Token: "test-token",
		Engine: engine.Config{Download: []middleware.Download{stallingSite}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func ask(s *Service, method, path, body string) *httptest.ResponseRecorder {
	req, res := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer test-token")
	s.ServeHTTP(res, req)
	return res
}

func TestAJobWhoseTimeIsUpSaysWhatItLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOffline(t)
		made := ask(s, http.MethodPost, "/api/jobs", `{"args": {"url": "http://shop.test/"}, "max_time": "1m"}`)
		path := "/api/" + made.Header().Get("Location")
		ask(s, http.MethodGet, path+"/items?follow", "")
		var job Job
		require.NoError(t, json.NewDecoder(ask(s, http.MethodGet, path, "").Body).Decode(&job))
		assert.Equal(t, Finished, job.State)
		assert.Equal(t, engine.TimeLimit, job.Stats.Reason)
		assert.Equal(t, "the crawl lost 1 of its requests", job.Error)
	})
}

func TestATimeLimitLeavesOutPausesAndCountsEarlierProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOffline(t)
		s.config.MaxRunning = 0
		made := ask(s, http.MethodPost, "/api/jobs", `{"args": {"url": "http://shop.test/slow"}, "max_time": "1m"}`)
		path := "/api/" + made.Header().Get("Location")
		s.mu.Lock()
		s.queue[0].record.Job.Stats.Elapsed, s.config.MaxRunning = 10*time.Second, 1
		s.dispatch()
		s.mu.Unlock()

		time.Sleep(20 * time.Second)
		ask(s, http.MethodPost, path+"/pause", "")
		time.Sleep(time.Hour)
		ask(s, http.MethodPost, path+"/resume", "")
		resumed := time.Now()
		ask(s, http.MethodGet, path+"/items?follow", "")
		assert.InDelta(t, 30, time.Since(resumed).Seconds(), 1)
		var job Job
		require.NoError(t, json.NewDecoder(ask(s, http.MethodGet, path, "").Body).Decode(&job))
		assert.InDelta(t, 60, job.Stats.Elapsed.Seconds(), 1)
	})
}

func TestAFullQueueRefusesAJobUntilOneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newOffline(t)
		s.mu.Lock()
		s.queue = slices.Repeat([]*job{{outcome: Summary{State: Paused}}}, maxUnfinished-1)
		s.mu.Unlock()
		post := func() *httptest.ResponseRecorder {
			return ask(s, http.MethodPost, "/api/jobs", `{"args": {"url": "http://shop.test/slow"}}`)
		}
		last, refused := post(), post()
		require.Equal(t, http.StatusCreated, last.Code)
		assert.Equal(t, http.StatusTooManyRequests, refused.Code)
		assert.Contains(t, refused.Body.String(), "10000 jobs are unfinished")

		ask(s, http.MethodPost, "/api/"+last.Header().Get("Location")+"/stop", "")
		assert.Equal(t, http.StatusCreated, post().Code)
	})
}

func TestScrapeDoesNotWaitOutAnOutage(t *testing.T) {
	t.Parallel()
	inBubble(t, "", func(t *testing.T, b *bubble) {
		scrape := func(status int) int {
			b.set(func() {
				b.hook = func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(status)
					w.Write([]byte(shopPage))
				}
			})
			return ask(b.s, http.MethodPost, "/api/scrape", `{"url": "http://127.0.0.1/page"}`).Code
		}
		for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
			assert.Equal(t, http.StatusOK, scrape(http.StatusOK))
			for range 12 {
				begin := time.Now()
				assert.Equal(t, http.StatusBadGateway, scrape(status))
				assert.Less(t, time.Since(begin), 30*time.Second)
			}
		}
	})
}

func TestAJobsOwnDelaySlowsNoOther(t *testing.T) {
	t.Parallel()
	inBubble(t, "", func(t *testing.T, b *bubble) {
		b.set(func() {
			b.page = `<html><a href="/1"></a><a href="/2"></a><a href="/3"></a>`
			b.hook = func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("<html>")) }
		})
		const job = `{"args": {"url": "http://127.0.0.1/"}`
		b.config.For = func(_ string, args spider.Args) (engine.Config, bool, error) {
			own := b.config.Engine
			own.Delay = 5 * time.Second
			return own, args["each"] != nil, nil
		}
		b.restart(0)
		ask(b.s, http.MethodPost, "/api/jobs", `{"args": {"url": "http://127.0.0.1/", "each": "a"}}`)
		ask(b.s, http.MethodPost, "/api/jobs", job+`, "delay": 10}`)
		ask(b.s, http.MethodPost, "/api/jobs", job+"}")
		time.Sleep(time.Minute)
		jobs := answer[[]Summary](b, http.StatusOK, http.MethodGet, "/api/jobs", "")
		assert.InDelta(t, 0, jobs[0].Ended.Sub(jobs[0].Started).Seconds(), 1)
		assert.InDelta(t, 30, jobs[1].Ended.Sub(jobs[1].Started).Seconds(), 1)
		assert.InDelta(t, 15, jobs[2].Ended.Sub(jobs[2].Started).Seconds(), 1, "by its spider's own settings")
	})
}
