// Package throttle decides how fast each host may be asked, by AIMD, Retry-After and a circuit breaker. It only
// decides: the frontier does the waiting.
//
// A 429, or a Retry-After with 403 or a status that is retried, rests the host and cuts its rate. The request is
// repeated three times without spending a try. A 503 counts as such a refusal once a health probe has got one. If a
// host still refuses at a third of a rate that it has kept up, slowing down does not help, and the limit is dropped
// for a while.
//
// A probe proves nothing if a cache answers it, it is redirected, or no page has been served yet. If such a host is
// given up, each request is still sent once, in case only a part of the site is broken. A host that is given up is
// tried again after a minute.
package throttle

import "time"

// A Pace is how a host may be asked from now on.
type Pace struct {
	Slots   int           // downloads at once, at least 1
	Gap     time.Duration // the least time from the start of one download to the start of the next
	Rest    time.Duration // no download starts for this long from now; a later Pace never shortens a rest
	Address string        // the server's IP address and port, if known; hosts on one address share a limit
}
