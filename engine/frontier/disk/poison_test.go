package disk

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
)

// A simulation runs a job through many processes. It skips each pause by moving the process's start back.
type simulation struct {
	*place
	fatal    []string      // the pages that kill the process
	takes    time.Duration // each page
	held     bool          // each process first puts its requests back, as while it reads robots.txt
	poisoned []string
	paused   time.Duration
}

func newSimulation(t *testing.T, pages int) *simulation {
	s := &simulation{place: newPlace(t), takes: 100 * time.Millisecond}
	p := s.open(Options{})
	for i := range pages {
		p.push(entry(fmt.Sprint("/", i), 0))
	}
	p.exit()
	return s
}

// live runs one process until it dies or its time is up, and reports whether the job is done.
func (s *simulation) live(lifetime time.Duration) (done bool) {
	p, held := s.open(Options{}), s.held
	for {
		offer := p.lease(4)
		if offer.Pending == 0 {
			p.exit()
			return true
		}
		step := s.takes
		if len(offer.Leases) == 0 {
			require.Positive(s.t, offer.Wait)
			step, s.paused = offer.Wait, s.paused+min(offer.Wait, lifetime)
		}
		p.watch.opened = p.watch.opened.Add(-step)
		var results []frontier.Result
		for _, lease := range offer.Leases {
			switch {
			case lease.Poison:
				s.poisoned, results = append(s.poisoned, pathOf(lease)), append(results, failed(lease))
			case held:
				results = append(results, frontier.Result{Lease: lease, Step: frontier.Requeued, Request: lease.Request})
			case slices.Contains(s.fatal, pathOf(lease)):
				lifetime = 0
			default:
				results = append(results, parsed(lease))
			}
		}
		if lifetime -= step; lifetime < 0 {
			p.die()
			return false
		}
		held = held && len(results) == 0
		p.commit(results...)
	}
}

func TestARequestThatKeepsKillingIsSetAside(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fatal  []string
		held   bool
		deaths int
	}{
		"one":               {fatal: []string{"/5"}, deaths: minPatience + fatalDeaths},
		"two side by side":  {fatal: []string{"/5", "/6"}, deaths: minPatience + 2*fatalDeaths},
		"two far apart":     {fatal: []string{"/1", "/17"}, deaths: 2 * (minPatience + fatalDeaths)},
		"one held at first": {fatal: []string{"/5"}, held: true, deaths: minPatience + fatalDeaths},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(t, 20)
			s.fatal, s.held = test.fatal, test.held
			deaths := 0
			for ; !s.live(time.Hour); deaths++ {
				require.Less(t, deaths, 30)
			}
			assert.Equal(t, test.fatal, s.poisoned)
			assert.Equal(t, test.deaths, deaths)
		})
	}
}

func TestKillsFromOutsidePoisonNothing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, longest := range []time.Duration{150 * time.Millisecond, 1500 * time.Millisecond} {
		s := newSimulation(t, 100)
		s.takes = longest * 2 / 3 // most processes get nothing done
		var lived, lifetime time.Duration
		for done := false; !done; done = s.live(lifetime) {
			lifetime = time.Duration(random.Int64N(int64(longest)))
			lived += lifetime
		}
		assert.Empty(t, s.poisoned)
		assert.Less(t, s.paused, lived/5)
	}
}

func TestALongRequestThatGetsOnIsNoSuspect(t *testing.T) {
	t.Parallel()
	s := newSimulation(t, 1)
	for done := range uint64(8) {
		p := s.open(Options{})
		leases := p.lease(1).Leases
		require.Len(t, leases, 1)
		require.Equal(t, done, leases[0].Progress.Done)
		p.commit(frontier.Result{Lease: leases[0], Progress: frontier.Progress{Done: done + 1}})
		p.die()
	}
}
