package engine_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

func TestAStopEndsAnOpenStep(t *testing.T) {
	for reason, maxTime := range map[engine.Reason]time.Duration{engine.Stopped: 0, engine.TimeLimit: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			web := &fakeWeb{latency: fixed(time.Hour)}
			s := scripted(walk, "http://a.test/1").OnOpen(func(ctx context.Context) error {
				_, err := spider.Fetch(ctx, spider.Request{URL: "http://a.test/login"})
				return err
			})
			eng := newEngine(t, s, web.config(engine.Config{MaxTime: maxTime}))
			defer time.AfterFunc(2*time.Second, eng.Stop).Stop()
			got := drain(t, eng)
			assert.Equal(t, reason, got.Reason)
			assert.LessOrEqual(t, got.Elapsed, 2*time.Second)
			assert.Equal(t, []string{"/login"}, web.served)
			if reason == engine.Stopped {
				require.NoError(t, got.err)
			} else {
				require.ErrorIs(t, got.err, engine.ErrNoPages)
			}
		})
	}
}

func TestAStuckSinkDoesNotHoldACancelledCrawl(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		eng := newEngine(t, scripted(walk, "http://a.test/1"), new(fakeWeb).config(engine.Config{}))
		err := eng.Run(ctx, scraper.SinkFunc(func(ctx context.Context, _ []scraper.Item) error {
			<-ctx.Done()
			return ctx.Err()
		}))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, engine.Cancelled, eng.Stats().Reason)
		assert.Equal(t, 6*time.Second, eng.Stats().Elapsed)
		assert.Zero(t, eng.Stats().Parsed, "its item was not written")
	})
}

func TestGoexitIsAFailure(t *testing.T) {
	s := scripted(func(_ context.Context, _ *response, out *out) error {
		out.Item("exits")
		out.Item("stands")
		runtime.Goexit()
		return nil
	}, "http://a.test/1").Pipe(func(_ context.Context, item string) (string, error) {
		if item == "exits" {
			runtime.Goexit()
		}
		return item, nil
	})
	got := crawl(t, s, new(fakeWeb).config(engine.Config{}))
	assert.Equal(t, []string{"stands"}, got.items)
	assert.Equal(t, engine.Causes{"callback": 1}, got.Failed)
	assert.Equal(t, engine.Causes{"pipeline": 1}, got.LostItems)
}

func TestAHookThatPanicsEndsTheCrawlAndNotTheProcess(t *testing.T) {
	for name, hooks := range map[string]engine.Hooks{
		"response": {OnResponse: func(*response) { panic("oops") }},
		"skipped":  {OnSkipped: func(*spider.Request, string) { panic("oops") }},
		"item":     {OnItem: func(scraper.Item) { panic("oops") }},
	} {
		web := &fakeWeb{handler: tree(7)}
		got := crawl(t, scripted(walk, "http://a.test/1"), web.config(engine.Config{Hooks: hooks}))
		require.EqualError(t, got.err, "hook: panic: oops", name)
		assert.Equal(t, engine.Broken, got.Reason, name)
	}
}

type anything struct{}

func (anything) Parse(_ context.Context, _ *response, out *spider.Out[any]) error {
	out.Item("made nil")
	out.Item((*int)(nil))
	out.Item("kept")
	return nil
}

func TestANilItemIsLostAndReachesNoSink(t *testing.T) {
	s := spider.New[any]("test", anything{}).StartAt("http://a.test/1")
	s.Pipe(func(_ context.Context, item any) (kept any, _ error) {
		if item != "made nil" {
			kept = item
		}
		return kept, nil
	})
	eng, err := engine.New(s, new(fakeWeb).config(engine.Config{Tolerate: 1}))
	require.NoError(t, err)
	var items []any
	for item, err := range eng.Items(t.Context()) {
		require.NoError(t, err)
		items = append(items, item)
	}
	assert.Equal(t, []any{"kept"}, items)
	assert.Equal(t, engine.Causes{"not encodable": 2}, eng.Stats().LostItems)
}

func TestWhatACallbackEmitsBeforeItsStopStands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scripted(func(_ context.Context, _ *response, out *out) error {
			for range 20 {
				out.Item(strings.Repeat("large ", 10_000))
			}
			return spider.Stop("enough")
		}, "http://a.test/1").Pipe(func(_ context.Context, item string) (string, error) {
			time.Sleep(time.Second)
			return item, nil
		})
		got := crawl(t, s, new(fakeWeb).config(engine.Config{}))
		assert.EqualValues(t, 20, got.Items)
		assert.EqualValues(t, 1, got.Parsed)
	})
}

func TestGoexitInDownloadMiddlewareEndsTheCrawl(t *testing.T) {
	exits := func(middleware.Fetch) middleware.Fetch {
		return func(context.Context, *spider.Request) (*response, error) {
			runtime.Goexit()
			return nil, errors.New("not reached")
		}
	}
	config := new(fakeWeb).config(engine.Config{Download: []middleware.Download{exits}})
	got := crawl(t, scripted(walk, "http://a.test/1"), config)
	require.ErrorContains(t, got.err, "runtime.Goexit")
	assert.Zero(t, got.Parsed)
}
