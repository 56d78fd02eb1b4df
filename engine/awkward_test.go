package engine_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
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
