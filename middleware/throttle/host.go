package throttle

import (
	"cmp"
	"fmt"
	"time"
)

// How often a request is excused while its host answers others.
const (
	ownRefusals    = 3
	strictRefusals = 12 // on a strict host
)

// A host is what is known of one host.
type host struct {
	limit            Limit
	crawlDelay       time.Duration
	address          string
	used             time.Time
	latency          time.Duration
	requests, errors int64

	load    load
	run     run
	strain  strain
	streak  streak
	habit   habit
	epoch   uint32   // counts the times it was slowed
	trouble *trouble // nil for most hosts

	flaky              bool // a share of its requests fails at any rate
	met, readingRobots bool
	answered, secure   bool // whether it has ever answered, and last over https
}

func newHost(limit Limit) host { return host{limit: limit, load: load{slots: limit.PerHost}} }

func (h *host) troubled() *trouble {
	if h.trouble == nil {
		h.trouble = &trouble{}
	}
	return h.trouble
}

func (h *host) givenUp(now time.Time) bool {
	return h.trouble != nil && now.Before(h.trouble.givenUpUntil)
}

func (h *host) slowed() bool { return h.trouble != nil && h.trouble.rate.limit > 0 }

func (h *host) failing() bool { return h.trouble != nil && h.trouble.rounds > 0 }

func (h *host) admit(now time.Time) error {
	t := h.trouble
	switch {
	case t == nil:
		return nil
	case h.givenUp(now):
		return t.cause
	case t.cause != nil:
		// Start afresh, after a moment's rest in which the frontier drops the pace that drained the queue.
		h.trouble, h.answered, h.strain, h.run = &trouble{restUntil: now.Add(firstRest)}, false, strain{}, run{}
		return ErrResting
	case now.Before(t.restUntil):
		return ErrResting
	}
	return nil
}

// observe takes in the end of a download, and reports whether the request is excused.
func (h *host) observe(e ending) bool {
	h.met = true
	h.requests++
	if e.Err != nil {
		h.errors++
	}
	switch {
	case e.Signal == Answered:
		h.answer(e)
	case e.Signal == Silent || h.givenUp(e.now):
	case (e.Signal == Refused || e.Signal == Faulted) && e.Wait <= MaxWait && h.habit.explains(e):
		h.troubled().rest(e.now.Add(e.Wait))
		return true
	case e.Signal == Refused:
		return h.refusal(e)
	case e.Signal == Unreachable:
		return h.outage(e)
	default:
		return h.fault(e)
	}
	return false
}

func (h *host) answer(e ending) {
	took := e.now.Sub(e.began)
	h.latency = (7*cmp.Or(h.latency, took) + took) / 8
	h.answered, h.secure, h.address = true, e.Secure, cmp.Or(e.Address, h.address)
	h.strain.ease()
	h.run.add(e)
	if e.Err == nil && h.habit.answer(e) && h.slowed() {
		h.trouble.rate.release()
	}
	if e.stale {
		return
	}
	if !e.Bulky && h.load.sample(took, h.limit.PerHost) {
		h.epoch++
	}
	if t := h.trouble; t != nil {
		t.recover(e)
		t.rate.raise(h.capacity(h.limit.PerHost))
	}
}

// refusal handles a 429 or a Retry-After. If the request was refused before and the host has answered others since,
// the trouble may be with this URL alone: that is no step towards giving the host up, and soon no excuse.
func (h *host) refusal(e ending) bool {
	t := h.troubled()
	suspect := e.earlier() > 0 && !h.failing() && (!t.strict || e.Refusals >= strictRefusals)
	switch {
	case suspect && e.earlier() >= ownRefusals:
		return false
	case e.Wait > MaxWait:
		t.giveUp(e.now.Add(e.Wait), fmt.Errorf("it asks for a wait of %v: %w", e.Wait.Round(time.Second), e.Err))
		return false
	case e.stale:
	case !suspect:
		h.setBack(e, refusing)
	case h.run.answers > 0:
		h.setBack(e, refusing)
		t.rounds = 0
	}
	t.rest(e.now.Add(e.Wait))
	return true
}

// outage handles a failure to connect. A host that has answered before may be restarting, and gets longer.
func (h *host) outage(e ending) bool {
	if h.answered && h.secure != e.Secure {
		return false // the other scheme has another port, which says nothing about this one
	}
	if !e.stale {
		patience := absent
		if h.answered {
			patience = restarting
		}
		h.epoch++
		h.troubled().fail(e, patience)
	}
	return h.answered
}

// fault handles what may be overload or a broken page. A broken page fails again, so later tries say little.
func (h *host) fault(e ending) bool {
	excuses := ownRefusals
	if h.trouble != nil && h.trouble.strict {
		excuses = strictRefusals
	}
	first := e.Tries == 0 && (e.Refusals == 0 || e.Refusals < excuses && h.run.answers > 0)
	switch {
	case e.stale:
	case h.failing():
		if first || e.Signal == TimedOut {
			h.setBack(e, faulting)
		}
	case first:
		h.strain.add()
		if h.strain.sudden(e.Signal) || !h.flaky && (h.strain.lasting() || h.slowed()) {
			h.setBack(e, faulting)
			if h.flaky = h.trouble.rate.futile(); h.flaky {
				h.trouble.rate.release()
			}
		} else if h.strain.frequent() || e.Signal == TimedOut && h.strain.repeated() {
			h.load.halve(h.limit.PerHost / 4)
		}
	}
	strained := h.slowed() || h.load.slots < h.limit.PerHost
	return e.Signal == Faulted && strained && e.Refusals < excuses
}

// keepsPlace reports whether an excused request is to stay ahead of the host's others. From its second refusal it
// goes behind them, because the trouble may be this URL's after all, and only another can show that the host is well.
// But one request goes on to its third try, since the host may want that many for every page.
func (h *host) keepsPlace(e ending) bool {
	if e.Refusals == 0 || h.habit.shown() {
		return true
	}
	if e.Refusals > 1 || !h.failing() || h.trouble.persisted {
		return false
	}
	h.trouble.persisted = true
	return true
}

// setBack rests the host and, if it was answering until now, slows it.
func (h *host) setBack(e ending, p patience) {
	t, first := h.troubled(), !h.failing()
	h.epoch++
	t.fail(e, p)
	if first {
		t.rate.cut(h.run, e.now, t.restUntil.Sub(e.now), h.capacity(h.load.slots))
		h.load.halve(1)
		h.run, h.strain = run{since: e.now}, strain{}
	}
}

// capacity is the most requests a second that so many slots can carry.
func (h *host) capacity(slots int) float64 {
	return float64(slots) / max(h.latency, time.Millisecond).Seconds()
}
