package service

import (
	"slices"
	"time"
)

const sweepEvery = time.Minute

// expire forgets the jobs that ended longer ago than Config.Keep, but for those that still owe a webhook its call or
// an output its news. The caller holds the service's lock, and removes their folders after it.
func (s *Service) expire() (dirs []string) {
	if s.config.Keep == 0 || time.Since(s.swept) < sweepEvery {
		return nil
	}
	s.swept = time.Now()
	for _, j := range slices.Clone(s.jobs) {
		if j.record != nil || time.Since(j.outcome.Ended) < s.config.Keep {
			continue
		} else if owing, _ := s.owingRun(s.scheduleByID(j.outcome.Schedule)); owing == j {
			continue
		}
		if err := s.forget(j); err != nil {
			s.log.Error("an old job could not be deleted", "job", j.id, "error", err)
		} else {
			dirs = append(dirs, j.dir)
		}
	}
	return dirs
}
