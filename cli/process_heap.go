package cli

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// The heap may grow by half of what is live, and by half of the ballast, between two collections.
const (
	growthPercent = 50
	ballast       = 96 << 20
	softLimit     = 576<<20 + ballast
)

// withRoomyHeap runs f with fewer collections, unless the user tunes the collector. A crawl keeps little and discards
// a great deal, so at the default it would collect hundreds of times a second. A higher GOGC would cure that too, but
// would also multiply a large queue's memory; a block that is never touched adds a fixed amount, and is itself not
// resident.
func withRoomyHeap(getenv func(string) string, f func()) {
	if getenv("GOGC") == "" && getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1) // or the ballast's pieces would each start a collection
		defer runtime.KeepAlive(newBallast())
		debug.SetGCPercent(growthPercent)
		debug.SetMemoryLimit(softLimit)
		done := make(chan struct{})
		defer close(done)
		go limitMemory(done)
	}
	f()
}

// newBallast allocates in pieces. The runtime clears, and so makes resident, all of a block that covers any memory which
// it has used before.
func newBallast() (pieces [32][]byte) {
	for i := range pieces {
		pieces[i] = make([]byte, ballast/len(pieces))
	}
	return pieces
}

// limitMemory keeps the garbage of large pages, and the holes that it leaves, within a soft limit. It lifts that while
// nearly as much is live, as with a queue of millions, since the collector would then run all the time.
func limitMemory(done <-chan struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick, current := time.Tick(250*time.Millisecond), int64(softLimit); ; {
		select {
		case <-tick:
		case <-done:
			return
		}
		metrics.Read(live)
		limit := int64(softLimit)
		if live[0].Value.Uint64() > softLimit*9/10 {
			limit = math.MaxInt64
		}
		if limit != current { // setting it stops the world
			debug.SetMemoryLimit(limit)
			current = limit
		}
	}
}
