// Package stack saves a new goroutine the cost of growing its stack bit by bit.
package stack

// Reserve grows the calling goroutine's stack to 16 KiB in one step. The runtime doubles a stack each time it runs
// out, and each time it walks and moves every frame, which for a small page costs a tenth of the crawl's CPU. At a
// goroutine's start there is next to nothing to move.
func Reserve() { largeFrame(false) }

// largeFrame needs room for its array on entry, but never pays for clearing it.
//
//go:noinline
func largeFrame(use bool) {
	if use {
		var frame [10 << 10]byte
		keep(frame[:])
	}
}

//go:noinline
func keep([]byte) {}
