package throttle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/trawl/trawl/middleware/internal/failure"
)

// A verdict says who is to blame for a download that has failed. The zero value blames the request.
type verdict struct {
	excused bool  // the host, so the request may go again without spending a try
	demoted bool  // but behind its equals: the trouble may be its own after all, which only another can show
	givenUp error // why the host is given up, if it now is
}

// observe learns from the end of a download.
func (h *host) observe(e ending) verdict {
	h.met = true
	h.requests++
	if e.err != nil {
		h.errors++
	}
	h.noHead = h.noHead || e.health && !e.proof
	e.stale = !e.began.After(h.slowed)
	switch otherPort := h.answered != 0 && h.answered&e.scheme == 0; {
	case e.signal == silent || otherPort && (e.signal == unreachable || e.robots && e.signal.mayBePage()):
		if e.health {
			h.inconclusive()
		}
	case h.givenUp(e.now):
		if e.signal != answered {
			return verdict{givenUp: h.cause}
		}
	case e.signal == answered:
		h.answer(e)
	default:
		return h.fail(e)
	}
	return verdict{}
}

func (h *host) inconclusive() {
	if h.breaker.state != closed {
		h.breaker.state = unsure
	}
}

func (h *host) answer(e ending) {
	b, took := &h.breaker, e.now.Sub(e.began)
	h.latency = (7*cmp.Or(h.latency, took) + took) / 8
	h.answered, h.address = h.answered|e.scheme, cmp.Or(e.address, h.address)
	if e.sent > 0 && !e.health {
		h.recovered = e.now
	}
	switch {
	case b.state != closed && !e.probing: // it was under way when the breaker opened
		return
	case e.health && e.noHead: // the next probe is a GET
		return
	case e.health && b.state == checking && (!e.proof || b.last == refused): // a quota may be for some URLs only
		h.inconclusive()
		return
	case b.state == down && e.now.Sub(b.opened) > absentWait && b.last != refused:
		h.rate, h.window = rate{}, window{slots: h.limit.PerHost} // it was an outage, and no matter of pace
	case e.health && b.last == overloaded && b.streak >= tripAt:
		h.window.slots = h.limit.PerHost // it is those pages that are broken
	}
	b.answer(e)
	if !e.stale {
		h.rate.raise(e.now, h.capacity(h.limit.PerHost))
		if !e.bulky && h.window.sample(took, h.limit.PerHost) {
			h.slowed = e.now
		}
	}
}

func (h *host) fail(e ending) verdict {
	b := &h.breaker
	if e.health && b.state == closed {
		return verdict{} // an answer has overtaken it
	}
	if e.wait > failure.MaxWait {
		return h.giveUp(e.now.Add(e.wait), fmt.Errorf("it asks for a wait of %v: %w", e.wait.Round(time.Second), e.err))
	}
	h.slow(e)
	b.fail(e)
	if h.isAtFault(e) {
		b.open(down, e.now)
	}
	// Where other pages pass at a later try, one that has spent its tries is more likely unlucky than broken.
	strained := h.rate.limit > 0 || h.window.slots < h.limit.PerHost || e.lastTry && e.now.Sub(h.recovered) < unsureWait
	excused := e.refusals < e.signal.excuses() || e.signal == overloaded && strained && e.refusals < 2*refused.excuses()
	lasted := e.now.Sub(b.since)
	switch {
	case b.state == down || b.state == unsure && b.widespread():
		excusable := h.answered != 0 || e.signal.hasStatus()
		if e.now.Sub(b.opened) >= h.patience(e) && e.probing || !excusable && e.robots && e.lastTry {
			given := h.giveUp(e.now.Add(givenUpFor), fmt.Errorf("it has failed for %v: %w", lasted.Round(time.Second), e.err))
			if h.inDoubt = b.state == unsure && e.probe == goodPage && e.signal.mayBePage(); h.inDoubt {
				*b = breaker{}
			}
			return given
		}
		excused = excused || excusable
	case b.state == unsure && e.signal == refused:
		excused = excused || lasted < min(quotaWait, h.maxOutage)
	}
	if e.signal == refused && excused || e.signal == blocked && e.wait > 0 {
		h.rest(e.now.Add(cmp.Or(e.wait, min(max(lasted, firstRest), longestGap))))
	}
	// At first a request keeps its place for a third try, as a host that makes its pages on demand may need.
	return verdict{excused: excused, demoted: e.sent > 1 || e.signal != refused && lasted > unsureWait/2}
}

// isAtFault reports whether a failure is one that no page can be blamed for.
func (h *host) isAtFault(e ending) bool {
	switch {
	case e.health || e.signal == unreachable:
		return true
	case h.answered == 0:
		return e.signal == timedOut
	}
	return e.robots && e.signal != blocked
}

// slow is the multiplicative decrease. A request that has failed before may be at fault itself, and does not count.
// Nor does a 503, until one has come for the health probe.
func (h *host) slow(e ending) {
	spent := e.signal == overloaded && e.refusals >= refused.excuses() // though the host was to blame
	if e.stale || e.sent > 0 && !e.health && !spent || h.breaker.state == down {
		return
	}
	capacity := h.capacity(h.window.slots)
	switch {
	case spent && !e.health:
		h.window.halve(1)
	case e.signal == timedOut:
		h.window.halve(h.limit.PerHost / 4)
	case e.signal == refused:
		h.rate.cut(e.now, 0.1, capacity)
	case e.signal == blocked:
		h.rate.cut(e.now, 2, capacity)
	case e.signal == overloaded && (e.health || h.rate.limit > 0):
		h.rate.cut(e.now, 0.5, capacity)
		h.rest(e.now.Add(firstRest))
	default:
		return
	}
	h.slowed = e.now
}

func (h *host) patience(e ending) time.Duration {
	switch {
	case e.signal == blocked:
		return min(blockWait, h.maxOutage)
	case h.answered == 0 && !e.signal.hasStatus():
		return min(absentWait, h.maxOutage)
	case h.answered == 0 || h.breaker.state == unsure && e.probe != goodPage:
		return min(quotaWait, h.maxOutage)
	}
	return h.maxOutage
}

func (h *host) giveUp(until time.Time, cause error) verdict {
	h.givenUpUntil, h.inDoubt, h.cause = until, false, fmt.Errorf("%w, as %w", ErrGivenUp, cause)
	return verdict{givenUp: h.cause}
}
