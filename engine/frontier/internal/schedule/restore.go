package schedule

import (
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// Restore takes over a queue from an earlier process; the caller restores the Counts. The requests in held are taken
// from the queue already, and go only through [Scheduler.LeaseHeld].
func (s *Scheduler) Restore(name string, queue Queue, held []*Lease) {
	if name == Later {
		s.later = queue
		return
	}
	h := s.host(name)
	h.queue, h.leased = queue, len(held)
	for _, lease := range held {
		s.countAway(h, lease.Key.depth(), 1)
	}
	s.review(h)
}

// RestoreWaiting tells a LevelByLevel scheduler of a request in a restored Later queue.
func (s *Scheduler) RestoreWaiting(req *spider.Request) {
	h := s.host(weburl.Host(req.URL))
	s.countAway(h, req.Trail.Depth, 1)
	s.review(h)
}

// LeaseHeld gives a request that was restored as held its token, if its host may be asked now.
func (s *Scheduler) LeaseHeld(lease *Lease) (ok bool) {
	if lease.Token, ok = s.gate.Try(lease.Host); ok {
		s.leases[lease.Token] = lease
	}
	return ok
}

// HoldAgain undoes [Scheduler.LeaseHeld].
func (s *Scheduler) HoldAgain(lease *Lease) {
	delete(s.leases, lease.Token)
	lease.Token = 0
}
