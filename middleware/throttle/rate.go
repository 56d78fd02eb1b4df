package throttle

import (
	"math"
	"time"
)

// lowestGuess, like all rates here, is in requests a second.
const lowestGuess = 4.0

// A run is the answers that a host has given since it was last slowed.
type run struct {
	since   time.Time
	answers int
}

func (r *run) add(e ending) {
	if r.since.IsZero() {
		r.since = e.began
	}
	r.answers++
}

// A rate searches for the most requests a second that a host allows.
//
// A host's allowance is spent at each refusal, so the answers between two refusals measure a rate that it does
// allow, while the rate of asking at a refusal is one that it does not. The first refusal gives only a guess, from
// which the limit climbs fast. After the next, it stays between those two bounds and creeps up.
type rate struct {
	limit   float64 // 0 for none
	proven  float64 // the best rate measured, fading
	best    float64 // likewise, not fading
	guessed bool
	closed  time.Duration // how long the host lately went on refusing, round after round
	clean   float64       // progress since the last cut: answers, but at most 20 a second
}

func (r *rate) gap() time.Duration {
	if r.limit == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / r.limit)
}

// cut lowers the limit at the end of a run. Capacity is the most that the slots could carry.
func (r *rate) cut(run run, now time.Time, rest time.Duration, capacity float64) {
	lasted := now.Sub(run.since)
	if r.limit == 0 {
		*r = rate{limit: max(float64(run.answers)/(lasted+rest).Seconds(), lowestGuess), guessed: true}
		return
	}
	fade := 0.99
	if run.answers < 4 {
		fade = 0.8 // most requests are refused, so the host allows less than it did
	}
	r.proven = max(fade*r.proven, float64(run.answers-1)/max(lasted, firstRest).Seconds())
	r.best = max(r.best, r.proven)
	share := 0.85
	if !r.guessed && r.clean < 30 {
		share = 0.6 // the last cut was far too small
	}
	asked := min(r.limit, capacity)
	// A host that refuses now and then whatever the rate must not bring the crawl to a halt.
	lowest := min(0.8/max(rest, r.closed, time.Second).Seconds(), r.limit)
	r.limit = max(share*asked, min(r.proven, 0.95*asked), 0.9*r.proven, lowest)
	r.guessed, r.clean = false, 0
}

// futile reports whether the host turns down a rate far below one that it has kept up, as no limiter does.
func (r *rate) futile() bool { return r.limit < r.best/3 }

// release makes the limit a guess again, from which it climbs fast.
func (r *rate) release() { *r = rate{limit: max(r.limit, r.best, lowestGuess), guessed: true} }

// raise lifts the limit after an answer, and drops it once it is far beyond what the slots can carry.
func (r *rate) raise(capacity float64) {
	switch {
	case r.limit == 0:
	case r.limit > 2*capacity && r.clean > 100:
		*r = rate{}
	case r.guessed:
		r.clean++
		r.limit = min(r.limit*math.Exp2(1/r.limit), 4*capacity+lowestGuess) // doubles in a second
	default:
		// Slowly near the rate that was refused, then ever faster, since the host's limit may be gone.
		step := min(20/r.limit, 1)
		r.clean += step
		r.limit = min(r.limit*(1+step*0.0004*(1+r.clean*r.clean/1e4)), 4*capacity+lowestGuess)
	}
}
