package gate

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/middleware/throttle"
)

func TestAQuotaHoldsOnlyItsOwnClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, begin, pace := &Gate{}, time.Now(), throttle.Pace{Slots: 8}
		paceOf := func(string) throttle.Pace { return pace }
		slow, fast := g.Within(throttle.Limit{PerHost: 2, Delay: time.Second}).Join(paceOf, 0), g.Join(paceOf, 0)
		starts := make(chan time.Duration, 4)
		var downloads sync.WaitGroup
		for range cap(starts) {
			downloads.Go(func() {
				token, err := slow.Permit(t.Context(), "host")
				assert.NoError(t, err)
				starts <- time.Since(begin)
				time.Sleep(5 * time.Second)
				slow.Finish(token, pace, true)
			})
		}
		synctest.Wait()
		slow.Want("host")
		fast.Want("host")
		_, _, ok := slow.Next(time.Now())
		assert.False(t, ok)
		_, _, ok = fast.Next(time.Now())
		assert.True(t, ok, "neither the ticket nor the permits of the slow client stand in its way")
		downloads.Wait()
		for _, start := range []time.Duration{0, time.Second, 5 * time.Second, 6 * time.Second} {
			assert.Equal(t, start, <-starts)
		}
	})
}
