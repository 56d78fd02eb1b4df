package throttle

import "time"

const (
	longStreak     = 8 // pages
	streakPatience = 15 * time.Second
	longestRespite = 4 * time.Second
)

// A streak is the pages that have failed, as with a 500 or a 502, since the host last gave a good answer. A long one
// is more likely a site that is down for a moment than so many broken pages.
type streak struct {
	pages int
	since time.Time
}

// observe takes in an answer or a fault, and returns how long its request is to wait for a try that costs it nothing, if at all.
// The host's pace stays as it is, in case the pages are broken after all.
func (s *streak) observe(e ending) (respite time.Duration) {
	switch lasted := e.now.Sub(s.since); {
	case e.Err == nil:
		*s = streak{}
	case e.earlier() == 0:
		if s.pages++; s.pages == 1 {
			s.since = e.now
		}
	case s.pages >= longStreak && lasted < streakPatience:
		return min(lasted, longestRespite)
	}
	return 0
}
