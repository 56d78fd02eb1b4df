package service

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"
)

// The methods in this file need the service's lock.

const (
	maxSchedules = 1000
	maxRuns      = 100 // in a schedule's history
	retryRunIn   = time.Minute
)

// A plan is what a caller says of a schedule.
type plan struct {
	Cron     string   `json:"cron"`
	Timezone string   `json:"timezone"`
	Changes  bool     `json:"changes"`
	Key      []string `json:"key,omitempty"`
	Ignore   []string `json:"ignore,omitempty"`
	Paused   bool     `json:"paused"`
	Job      order    `json:"job"`
}

// A schedule makes a job at the times of its plan. It owes at most one run: that which is due at Next. However many
// times pass while the server is down or the last run is unfinished, one run makes up for them.
type schedule struct {
	ID string `json:"id"`
	plan
	Created time.Time `json:"created"`

	Planned time.Time   `json:"planned"` // when Next was worked out
	Next    time.Time   `json:"next"`
	Done    []time.Time `json:"done"` // the last times that have had their run
	Runs    []Run       `json:"runs"` // oldest first
	// Matching is the spider, and then the key, of the items that it remembers for changes.
	Matching []string `json:"matching,omitempty"`

	times cronSchedule
	err   error     // why the run that is due could not be made
	retry time.Time // when to try that again
}

// planFrom sets Next to the first time after now that has not had its run, as it may have if the clock was set back.
func (p *schedule) planFrom(now time.Time) {
	p.Planned, p.Next = now.UTC(), p.times.next(now)
	for slices.ContainsFunc(p.Done, p.Next.Equal) {
		p.Next = p.times.next(p.Next)
	}
}

// advance notes that the run which was due has been made.
func (p *schedule) advance() {
	p.Done = appendLast(p.Done, p.Next)
	p.planFrom(time.Now())
}

// appendLast returns a new list of the last maxRuns values.
func appendLast[T any](list []T, value T) []T {
	return append(slices.Clone(list[max(0, len(list)+1-maxRuns):]), value)
}

// restoreSchedules comes after the jobs are read.
func (s *Service) restoreSchedules() (err error) {
	if s.scheduleFolder, err = s.folder.ofSchedules(); err != nil {
		return err
	}
	ids, err := s.scheduleFolder.list(func(id string) bool { return s.runOf(id) != nil })
	if err != nil {
		return err
	}
	for _, id := range ids {
		p := new(schedule)
		if err := s.scheduleFolder.load(id, p, func() bool { return p.ID == id }); err != nil {
			return err
		}
		if p.times, err = newCronSchedule(p.Cron, p.Timezone); err != nil {
			return fmt.Errorf("schedule %s: %w", id, err)
		}
		if j := s.runOf(id); j != nil && j.record.Due.Equal(p.Next) { // a crash came between the job and the schedule
			s.noteChange(p, (*schedule).advance)
		}
		s.schedules = append(s.schedules, p)
	}
	slices.SortFunc(s.schedules, func(a, b *schedule) int { return a.Created.Compare(b.Created) })
	return nil
}

func (s *Service) scheduleByID(id string) *schedule {
	if i := slices.IndexFunc(s.schedules, func(p *schedule) bool { return p.ID == id }); i >= 0 {
		return s.schedules[i]
	}
	return nil
}

// runOf returns a schedule's unfinished job, or nil.
func (s *Service) runOf(id string) *job {
	for i := 0; id != "" && i < len(s.queue); i++ {
		if job := s.queue[i].standing(); job.Schedule == id && !job.State.isEnd() {
			return s.queue[i]
		}
	}
	return nil
}

func errOverlap(unfinished *job) error {
	return refuse(http.StatusConflict, "the schedule's job %s is %s, and its runs never overlap; wait, or stop that job",
		unfinished.id, unfinished.state())
}

// changeSchedule alters a schedule, unless that cannot be stored.
func (s *Service) changeSchedule(p *schedule, apply func(*schedule)) error {
	changed := *p
	apply(&changed)
	err := s.scheduleFolder.store(p.ID, &changed)
	if err == nil {
		*p = changed
	}
	return err
}

// noteChange alters a schedule for what has happened, even if that cannot be stored.
func (s *Service) noteChange(p *schedule, apply func(*schedule)) {
	apply(p)
	if err := s.scheduleFolder.store(p.ID, p); err != nil {
		s.log.Error("a schedule could not be stored", "schedule", p.ID, "error", err)
	}
}

// runDue makes the jobs whose time has come.
func (s *Service) runDue() {
	now := time.Now()
	for _, p := range s.schedules {
		if now.Before(p.Planned) { // the clock was set back
			s.noteChange(p, func(p *schedule) { p.planFrom(now) })
		}
		if p.Paused || now.Before(p.Next) || now.Before(p.retry) || s.runOf(p.ID) != nil {
			continue
		}
		if _, p.err = s.addRun(p, p.Next); p.err != nil {
			p.retry = now.Add(retryRunIn)
			s.log.Error("a schedule's job could not be made", "schedule", p.ID, "error", p.err)
			continue
		}
		s.noteChange(p, (*schedule).advance)
	}
}

// addRun makes a schedule's job. If the server no longer takes its order, the job fails, so that its webhook says so.
func (s *Service) addRun(p *schedule, due time.Time) (*job, error) {
	if unfinished := s.runOf(p.ID); unfinished != nil {
		return nil, errOverlap(unfinished)
	}
	if j, r := s.owingRun(p); j != nil {
		r.Due = due
		defer s.dispatch()
		return j, s.requeue(j, r)
	}
	watch, err := s.watchFor(p)
	if err != nil {
		return nil, err
	}
	job, _ := s.config.accept(p.Job)
	job.Schedule, job.Changes = p.ID, p.Changes
	return s.add(&record{Job: job, Due: due, Watch: watch})
}

// noteRun puts a job that has ended into its schedule's history, in place of its earlier end if it had one.
func (s *Service) noteRun(job *Job) {
	p := s.scheduleByID(job.Schedule)
	if p == nil {
		if job.Schedule != "" {
			_ = os.RemoveAll(s.scheduleFolder.dirOf(job.Schedule)) // it was deleted meanwhile
		}
		return
	}
	s.noteChange(p, func(p *schedule) {
		p.Runs = slices.DeleteFunc(p.Runs, func(run Run) bool { return run.ID == job.ID })
		p.Runs = appendLast(p.Runs, Run{job.Summary, job.Fill})
		slices.SortStableFunc(p.Runs, func(a, b Run) int { return a.Created.Compare(b.Created) })
	})
}
