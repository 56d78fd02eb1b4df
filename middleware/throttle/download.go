package throttle

import (
	"errors"
	"time"

	"github.com/trawl/trawl/spider"
)

// ErrResting is the error of [Hosts.Begin] for a download whose slot was handed out before its host began to rest.
var ErrResting = errors.New("the host is resting")

// A Download is one request on its way to a host.
type Download struct {
	hosts *Hosts
	host  string
	began time.Time
	epoch uint32
}

// A Signal is what the end of a download says about its host.
type Signal int

// The signals.
const (
	Silent      Signal = iota // nothing, as with a page that is too large
	Answered                  // the host works, whatever became of this page
	Refused                   // it asks to come back later: 429 or Retry-After
	Faulted                   // it may be overloaded, or this page broken: 503, or a dropped connection
	TimedOut                  // likewise, and fewer requests at once may help
	Unreachable               // no connection was made
)

// A Result is how a download ended.
type Result struct {
	Signal  Signal
	Err     error         // what went wrong, if anything
	Wait    time.Duration // the Retry-After
	Address string
	Secure  bool // the URL is https
	Bulky   bool // its time says little about the host, as with a large file

	Tries, Refusals int // of this request so far
}

// A Verdict says who is to blame for a download that went wrong.
type Verdict struct {
	Excused bool  // the host and not the request, which may go again without spending a try
	Demoted bool  // but only after its equals
	GivenUp error // why the host is given up, if it now is

	// Respite, if set, says that it is too early to tell. The request may go again that much later, at no cost.
	Respite time.Duration
	// Wait, if set, is how long its next try is to be put off, unless the host proves to be well.
	Wait time.Duration
}

// Begin announces a download. It fails with [ErrResting], or with the reason why the host is given up.
func (hs *Hosts) Begin(name string) (d Download, err error) {
	hs.update(name, func(h *host, now time.Time) {
		err = h.admit(now)
		d = Download{hosts: hs, host: name, began: now, epoch: h.epoch}
	})
	return d, err
}

// End adapts the host's pace to the result.
func (d Download) End(result Result) (verdict Verdict) {
	d.hosts.update(d.host, func(h *host, now time.Time) {
		e := ending{Result: result, began: d.began, now: now, stale: d.epoch != h.epoch}
		verdict.Excused = h.observe(e)
		verdict.Demoted = verdict.Excused && !h.keepsPlace(e)
		// A port that has only ever dropped its connections is more likely mistyped than down.
		_, hasStatus := errors.AsType[*spider.StatusError](result.Err)
		if result.Signal == Answered || result.Signal == Faulted && (hasStatus || h.answered) {
			h.streak.observe(e, &verdict)
		}
		if result.Signal > Answered && h.givenUp(now) {
			verdict.GivenUp = h.trouble.cause
		}
	})
	return verdict
}

// An ending is a result in its place in time.
type ending struct {
	Result
	began, now time.Time
	stale      bool // it began before the host was last slowed, so it says nothing about the new pace
}

// earlier returns how often the request was sent before.
func (e ending) earlier() int { return e.Tries + e.Refusals }
