package frontier_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/frontiertest"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

func TestMemoryConforms(t *testing.T) {
	frontiertest.Run(t, frontiertest.Backend{
		NewJob:   func(*testing.T) func() frontier.Frontier { return frontier.NewMemory },
		Synctest: true,
	})
}

func openMemory(t testing.TB, opts frontier.Options) frontier.Frontier {
	f := frontier.NewMemory()
	_, err := f.Open(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func links(n, hosts int) []frontier.Entry {
	entries := make([]frontier.Entry, n)
	for i := range entries {
		req := &spider.Request{URL: fmt.Sprintf("https://shop-%d.test/%d", i%hosts, i)}
		entries[i] = frontier.Entry{ID: frontier.Fingerprint(req), Request: req}
	}
	return entries
}

func push(t testing.TB, f frontier.Frontier, entries []frontier.Entry) {
	if _, err := f.Push(t.Context(), entries); err != nil {
		t.Fatal(err)
	}
}

func lease(t testing.TB, f frontier.Frontier, n int) frontier.Offer {
	offer, err := f.Lease(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return offer
}

func TestDuplicatesAllocateOnlyTheirVerdicts(t *testing.T) {
	f, entries := openMemory(t, frontier.Options{}), links(500, 5)
	push(t, f, entries)
	assert.EqualValues(t, 1, testing.AllocsPerRun(10, func() { push(t, f, entries) }))
}

// BenchmarkLease takes a request through a lease and back into the queue. All hosts share one address, which is full.
func BenchmarkLease(b *testing.B) {
	for _, hosts := range []int{100, 100_000} {
		b.Run(fmt.Sprint(hosts, " hosts"), func(b *testing.B) {
			pace := throttle.Pace{Slots: 2, Address: "192.0.2.1:443"}
			f := openMemory(b, frontier.Options{PerAddress: 32, Pace: func(string) throttle.Pace { return pace }})
			push(b, f, links(200_000, hosts))
			leases := lease(b, f, 256).Leases
			for b.Loop() {
				l := leases[0]
				f.Finish(l.Slot, pace, true)
				results := []frontier.Result{{Lease: l, Step: frontier.Requeued, Request: l.Request}}
				if err := f.Commit(b.Context(), frontier.Checkpoint{Results: results}); err != nil {
					b.Fatal(err)
				}
				leases = append(leases[1:], lease(b, f, 256).Leases...)
			}
		})
	}
}
