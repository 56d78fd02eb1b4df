package throttle

import "time"

const (
	longStreak     = 8 // pages
	streakPatience = 15 * time.Second
	lastTry        = 3 // of a request under the default settings
	longestRespite = 4 * time.Second
)

// A streak is the pages that have failed, as with a 500 or a 502, since the host last gave a good answer. A long one
// is more likely a site that is down for a moment than so many broken pages.
type streak struct {
	pages int
	since time.Time
}

// observe takes in an answer or a fault, and sets how long its request is to wait. The host's pace stays as it is, in
// case the pages are broken after all.
func (s *streak) observe(e ending, verdict *Verdict) {
	switch lasted := e.now.Sub(s.since); {
	case e.Err == nil:
		*s = streak{}
	case e.earlier() == 0:
		if s.pages++; s.pages == 1 {
			s.since = e.now
		}
	case lasted >= streakPatience:
	case s.pages >= longStreak:
		verdict.Respite = min(lasted, longestRespite)
	case e.Tries+1 == lastTry: // a short queue cannot show an outage, but one try can outlast it
		verdict.Wait = streakPatience - lasted
	}
}
