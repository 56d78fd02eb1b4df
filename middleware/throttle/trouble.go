package throttle

import (
	"fmt"
	"time"
)

const (
	firstRest = 250 * time.Millisecond // doubles with each round
	minRounds = 4                      // no host is given up on fewer
	banish    = time.Minute            // how long a host stays given up
)

// A patience is how a host that fails in some way is waited for.
type patience struct {
	longestRest time.Duration // unless the host names one
	total       time.Duration
}

var (
	absent     = patience{longestRest: 2 * time.Second, total: 5 * time.Second}
	restarting = patience{longestRest: 2 * time.Second, total: 30 * time.Second}
	faulting   = patience{longestRest: firstRest, total: 65 * time.Second}       // gets past a broken part of a site
	refusing   = patience{longestRest: 8 * time.Second, total: 65 * time.Second} // outlasts a quota by the minute
)

// trouble is the state of a host that has had to wait or slow down.
type trouble struct {
	rate      rate
	restUntil time.Time

	rounds int       // failures in a row, each after a rest
	since  time.Time // the first of them

	persisted bool // a request has kept its place after a second refusal in these rounds

	// strict is set once repeated refusals have proved to be the host's way, and no fault of a URL.
	strict bool

	givenUpUntil time.Time
	cause        error
}

func (t *trouble) rest(until time.Time) {
	if until.After(t.restUntil) {
		t.restUntil = until
	}
}

// fail counts a round without an answer, and rests the host or gives it up.
func (t *trouble) fail(e ending, p patience) {
	if t.rounds == 0 || e.began.Sub(t.restUntil) > MaxWait {
		t.rounds, t.since = 0, e.now
	}
	t.rounds++
	lasted := e.now.Sub(t.since)
	t.strict = t.strict || e.Signal == Refused && e.Wait == 0 && lasted > refusing.longestRest
	switch {
	case t.rounds >= minRounds && lasted >= p.total:
		t.giveUp(e.now.Add(banish), fmt.Errorf("it has failed for %v: %w", lasted.Round(time.Second), e.Err))
	case e.Wait > 0:
		t.rest(e.now.Add(e.Wait))
	default:
		t.rest(e.now.Add(min(firstRest<<min(t.rounds-1, 10), p.longestRest)))
	}
}

// recover ends the rounds without an answer.
func (t *trouble) recover(e ending) {
	if t.rounds > 2 {
		t.rate.closed = min(e.now.Sub(t.since), banish)
	}
	t.rounds, t.persisted, t.strict = 0, false, t.strict || e.Refusals > 1
}

func (t *trouble) giveUp(until time.Time, cause error) {
	t.givenUpUntil, t.cause = until, fmt.Errorf("host given up, as %w", cause)
}
