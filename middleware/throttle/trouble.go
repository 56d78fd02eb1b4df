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
	faulting   = patience{longestRest: 2 * time.Second, total: 65 * time.Second}
	refusing   = patience{longestRest: 8 * time.Second, total: 65 * time.Second} // outlasts a quota by the minute
)

// trouble is the state of a host that has had to wait or slow down.
type trouble struct {
	rate      rate
	restUntil time.Time

	rounds int       // failures in a row, each after a rest
	since  time.Time // the first of them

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
	if t.rounds++; t.rounds == 1 {
		t.since = e.now
	}
	switch lasted := e.now.Sub(t.since); {
	case t.rounds >= minRounds && lasted >= p.total:
		t.giveUp(e.now.Add(banish), fmt.Errorf("it has failed for %v: %w", lasted.Round(time.Second), e.Err))
	case e.Wait > 0:
		t.rest(e.now.Add(e.Wait))
	default:
		t.rest(e.now.Add(min(firstRest<<min(t.rounds-1, 10), p.longestRest)))
	}
}

func (t *trouble) giveUp(until time.Time, cause error) {
	t.givenUpUntil, t.cause = until, fmt.Errorf("host given up, as %w", cause)
}
