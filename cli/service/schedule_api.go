package service

import (
	"cmp"
	"net/http"
	"os"
	"slices"
	"time"
)

const planExample = `{"cron": "0 3 * * *", "job": ` + orderExample + `}`

// A shownSchedule is the answer to a call about a schedule.
type shownSchedule struct {
	ID string `json:"id"`
	plan
	Created time.Time `json:"created"`
	Next    time.Time `json:"next,omitzero"`
	Active  string    `json:"active,omitempty"` // the ID of its unfinished job
	Last    Run       `json:"last,omitzero"`
	Error   string    `json:"error,omitempty"`
}

func (s *Service) show(p *schedule) shownSchedule {
	shown := shownSchedule{ID: p.ID, plan: p.plan, Created: p.Created}
	shown.Job = p.Job.shown()
	if !p.Paused {
		shown.Next = p.Next
	}
	if j := s.runOf(p.ID); j != nil {
		shown.Active = j.id
	}
	if len(p.Runs) > 0 {
		shown.Last = p.Runs[len(p.Runs)-1]
	}
	if p.err != nil {
		shown.Error = p.err.Error()
	}
	return shown
}

// findSchedule returns the schedule that a request names. It needs the service's lock.
func (s *Service) findSchedule(r *http.Request) (*schedule, error) {
	if p := s.scheduleByID(r.PathValue("id")); p != nil {
		return p, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no schedule %q", r.PathValue("id"))
}

// withSchedule is locked, for the schedule that a request names.
func (s *Service) withSchedule(r *http.Request, do func(*schedule) error) error {
	return s.locked(func() error {
		p, err := s.findSchedule(r)
		if err != nil {
			return err
		}
		return do(p)
	})
}

// showing returns a call that does something to a schedule and answers with it.
func (s *Service) showing(do func(*schedule) error) call {
	return func(w http.ResponseWriter, r *http.Request) error {
		var shown shownSchedule
		err := s.withSchedule(r, func(p *schedule) error {
			err := do(p)
			shown = s.show(p)
			return err
		})
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, shown)
	}
}

func (s *Service) listSchedules(w http.ResponseWriter, _ *http.Request) error {
	list := []shownSchedule{}
	err := s.locked(func() error {
		for _, p := range s.schedules {
			list = append(list, s.show(p))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, list)
}

// readPlan returns a schedule with the plan in a request's body, once all of that is checked.
func (s *Service) readPlan(w http.ResponseWriter, r *http.Request, earlier order) (*schedule, error) {
	given, err := readBody[plan](w, r, planExample)
	if err != nil {
		return nil, err
	}
	given.Job.keepPasswords(earlier)
	p := &schedule{plan: given}
	p.Timezone = cmp.Or(p.Timezone, "UTC")
	if p.times, err = newCronSchedule(p.Cron, p.Timezone); err != nil {
		return nil, err
	}
	if p.Changes && !s.folder.isDurable() {
		return nil, invalid("changes", "changes needs a server that keeps its jobs; start it with --state DIR")
	} else if len(p.Key)+len(p.Ignore) > 0 && !p.Changes {
		return nil, invalid("changes", "key and ignore say how items are compared from run to run; add changes")
	}
	job, err := s.config.accept(p.Job)
	p.Job = job.order()
	return p, err
}

func (s *Service) postSchedule(w http.ResponseWriter, r *http.Request) error {
	p, err := s.readPlan(w, r, order{})
	if err != nil {
		return err
	}
	var shown shownSchedule
	err = s.locked(func() error {
		if len(s.schedules) >= maxSchedules {
			return refuse(http.StatusTooManyRequests, "there are %d schedules already; delete some", maxSchedules)
		}
		p.ID, p.Created = newID(), time.Now().UTC()
		p.planFrom(p.Created)
		if err := s.scheduleFolder.create(p.ID, p); err != nil {
			return err
		}
		s.schedules, shown = append(s.schedules, p), s.show(p)
		return nil
	})
	if err != nil {
		return err
	}
	w.Header().Set("Location", "schedules/"+shown.ID)
	return reply(w, http.StatusCreated, shown)
}

func (s *Service) putSchedule(w http.ResponseWriter, r *http.Request) error {
	var earlier order
	if err := s.withSchedule(r, func(p *schedule) error { earlier = p.Job; return nil }); err != nil {
		return err
	}
	given, err := s.readPlan(w, r, earlier)
	if err != nil {
		return err
	}
	return s.showing(func(p *schedule) error { return s.replan(p, given.plan, given.times) })(w, r)
}

func (s *Service) pausing(paused bool) func(*schedule) error {
	return func(p *schedule) error {
		changed := p.plan
		changed.Paused = paused
		return s.replan(p, changed, p.times)
	}
}

// replan gives a schedule another plan. It owes no run for the time that it was paused, or for times that it no longer has.
func (s *Service) replan(p *schedule, changed plan, times cronSchedule) error {
	return s.changeSchedule(p, func(p *schedule) {
		keepsNext := !p.Paused && changed.Cron == p.Cron && changed.Timezone == p.Timezone
		if p.plan, p.times = changed, times; !keepsNext {
			p.planFrom(time.Now())
		}
	})
}

func (s *Service) postRun(w http.ResponseWriter, r *http.Request) error {
	return s.creating(w, "../../", func() (*job, error) {
		p, err := s.findSchedule(r)
		if err != nil {
			return nil, err
		}
		return s.addRun(p, time.Time{})
	})
}

func (s *Service) listRuns(w http.ResponseWriter, r *http.Request) error {
	offset, limit, err := rangeOf(r)
	if err != nil {
		return err
	}
	runs := []Run{}
	if err := s.withSchedule(r, func(p *schedule) error { runs = append(runs, p.Runs...); return nil }); err != nil {
		return err
	}
	slices.Reverse(runs)
	total := int64(len(runs))
	setTotal(w, total)
	return reply(w, http.StatusOK, runs[min(offset, total):min(offset+limit, total)])
}

// deleteSchedule leaves the schedule's jobs alone. One that is unfinished may need its folder, and removes it later.
func (s *Service) deleteSchedule(w http.ResponseWriter, r *http.Request) error {
	var litter string
	err := s.withSchedule(r, func(p *schedule) error {
		if err := s.scheduleFolder.removeRecord(p.ID); err != nil {
			return err
		}
		if s.runOf(p.ID) == nil {
			litter = s.scheduleFolder.dirOf(p.ID)
		}
		s.schedules = slices.DeleteFunc(s.schedules, func(other *schedule) bool { return other == p })
		return nil
	})
	if err = cmp.Or(err, os.RemoveAll(litter)); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
