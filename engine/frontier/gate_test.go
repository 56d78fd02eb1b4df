package frontier_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/middleware/throttle"
)

// sharing returns frontiers on one gate, each with many requests for the same host.
func sharing(t *testing.T, n int, pace throttle.Pace) (all []frontier.Frontier) {
	gate := frontier.NewGate()
	for range n {
		f := openMemory(t, frontier.Options{Gate: gate, Pace: func(string) throttle.Pace { return pace }})
		push(t, f, links(100, 1))
		all = append(all, f)
	}
	return all
}

func TestFrontiersTakeTurnsAtAHost(t *testing.T) {
	for _, pace := range []throttle.Pace{{Slots: 1}, {Slots: 2}, {Slots: 8, Gap: time.Second}} {
		t.Run(fmt.Sprint(pace), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				all, served := sharing(t, 3, pace), make([]int, 3)
				for range 30 {
					offers := make([]frontier.Offer, len(all))
					for i, f := range all { // the first always asks first
						offers[i] = lease(t, f, 10)
						served[i] += len(offers[i].Leases)
					}
					time.Sleep(time.Second)
					for i, offer := range offers {
						for _, l := range offer.Leases {
							all[i].Finish(l.Slot, pace, true)
						}
					}
				}
				assert.GreaterOrEqual(t, slices.Min(served), 10, "at least every third round: %v", served)
			})
		})
	}
}

func TestAPausedFrontierIsWaitedForOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pace := throttle.Pace{Slots: 1}
		active, waits := sharing(t, 2, pace)[1], 0
		for served := 0; served < 50; {
			offer := lease(t, active, 1)
			if len(offer.Leases) == 0 {
				require.Positive(t, offer.Wait)
				time.Sleep(offer.Wait)
				waits++
				continue
			}
			active.Finish(offer.Leases[0].Slot, pace, true)
			served++
		}
		assert.Equal(t, 1, waits)
	})
}

func TestIdleHostsAreForgottenButNotARest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := map[string]int{}
		f := openMemory(t, frontier.Options{Pace: func(host string) throttle.Pace {
			asked[host]++
			return throttle.Pace{Slots: 1}
		}})
		visit := func(host string, rest time.Duration) {
			slot, err := f.Permit(t.Context(), host)
			require.NoError(t, err)
			f.Finish(slot, throttle.Pace{Slots: 1, Rest: rest, Address: "192.0.2.1:80"}, true)
		}
		began := time.Now()
		visit("idle", 0)
		visit("resting", time.Hour)
		time.Sleep(10 * time.Minute)
		for i := range 3000 {
			visit(fmt.Sprint(i), 0)
		}
		visit("idle", 0)
		visit("resting", 0)
		assert.Equal(t, 2, asked["idle"])
		assert.Equal(t, time.Hour, time.Since(began))
	})
}
