package throttle

import "time"

const (
	window  = 8                      // answers that are judged together
	minRise = 250 * time.Millisecond // less may be our own busy processor
)

// A load fits the number of slots to a host's latency.
//
// Latency has risen when even the quickest answer of a window is far slower than is usual. That may be our load or
// just costlier pages, so the slots are halved on trial: if the answers get no quicker, the slots come back and the
// new latency is the usual one.
type load struct {
	slots int
	usual time.Duration

	count         int // of the current window
	sum, quickest time.Duration

	trialSlots int // before the trial; 0 outside one
	trialMean  time.Duration
}

func (l *load) halve(least int) {
	*l = load{slots: max(l.slots/2, min(least, l.slots), 1), usual: l.usual}
}

// sample takes an answer's latency, and reports whether it cut the slots.
func (l *load) sample(took time.Duration, most int) bool {
	if l.count == 0 || took < l.quickest {
		l.quickest = took
	}
	l.sum += took
	if l.count++; l.count < window {
		return false
	}
	mean, trialSlots := l.sum/window, l.trialSlots
	l.count, l.sum, l.trialSlots = 0, 0, 0
	switch risen := l.quickest > 3*l.usual && l.quickest > l.usual+minRise; {
	case l.usual == 0:
		l.usual = max(mean, 1)
	case trialSlots > 0 && mean > l.trialMean*3/4:
		l.slots, l.usual = trialSlots, mean
	case !risen:
		l.slots = min(l.slots+1+most/16, most)
		l.usual += (min(mean, 2*l.usual) - l.usual) / 32
	case l.slots > 1:
		l.trialSlots, l.trialMean = l.slots, mean
		l.slots /= 2
		return true
	default:
		l.usual = mean // one request at a time is not what slows it
	}
	return false
}
