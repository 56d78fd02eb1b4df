package throttle

import "time"

// How long a host is waited for, where that is less than MaxOutage.
const (
	absentWait = 5 * time.Second  // it has never answered
	unsureWait = 15 * time.Second // a few pages fail, and no probe can tell why
	blockWait  = 30 * time.Second
	quotaWait  = 65 * time.Second // outlasts a quota by the minute
)

// givenUpFor is how long a host's requests fail unsent, before it is tried again.
const givenUpFor = time.Minute

// A host is what is known of one host.
type host struct {
	limit                 Limit
	maxOutage, crawlDelay time.Duration

	window    window
	rate      rate
	breaker   breaker
	slowed    time.Time // the last cut of its rate or window
	recovered time.Time // the last answer to a request that had failed
	restUntil time.Time

	givenUpUntil time.Time
	cause        error
	inDoubt      bool // only some pages may be broken, so each request is still sent once

	address            string
	used               time.Time
	latency            time.Duration
	requests, errors   int64
	answered           scheme // those over which it has
	met, readingRobots bool
	noHead             bool // it has not passed a health probe by HEAD, which some servers answer wrongly
}

func (h *host) givenUp(now time.Time) bool { return now.Before(h.givenUpUntil) }

func (h *host) waitedFor(now time.Time) bool {
	b := &h.breaker
	if b.last == answered || h.givenUp(now) {
		return false
	}
	return h.restUntil.Sub(now) > longestGap || now.Sub(b.since) > time.Second && b.state != closed &&
		now.Sub(b.probed) < unsureWait
}

func (h *host) rest(until time.Time) {
	if until.After(h.restUntil) {
		h.restUntil = until
	}
}

// capacity is the most requests a second that so many slots can carry.
func (h *host) capacity(slots int) float64 {
	return float64(slots) / max(h.latency, time.Millisecond).Seconds()
}
