package service

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
)

// The methods in this file need the service's lock.

// maxUnfinished is how many jobs may be queued, running or paused.
const maxUnfinished = 10_000

// restore takes up the jobs in the folder. Those that were running go back into the queue, at their old place.
func (s *Service) restore() error {
	ids, err := s.folder.list(func(string) bool { return false })
	if err != nil {
		return err
	}
	for _, id := range ids {
		r, err := s.folder.read(id)
		if err != nil {
			return err
		}
		j := newJob(s.folder.dirOf(id), r)
		s.jobs, s.byID[id], s.serial = append(s.jobs, j), j, max(s.serial, r.Serial)
		if !r.Job.State.isEnd() {
			s.queue = append(s.queue, j)
			continue
		}
		if j.retire(); r.Job.Delivery.isPending() {
			s.outbox = append(s.outbox, j)
		}
	}
	slices.SortFunc(s.jobs, byAge)
	slices.SortFunc(s.queue, byAge)
	if err := s.restoreSchedules(); err != nil {
		return err
	}
	for _, j := range s.queue {
		if s.catchUp(j); j.record.Stopping {
			s.windDown(j)
		} else if j.state() == Running {
			j.record.Job.State = Queued
		}
	}
	return nil
}

// catchUp brings a record's counts up to the last commit before a crash.
func (s *Service) catchUp(j *job) {
	stored, isNew := s.frontierOf(j)
	status, err := stored.Status(context.Background())
	if err != nil || isNew {
		return // it has not begun, or its next run will say what is wrong
	}
	stats, old := engine.StatsOf(status), j.record.Job.Stats
	stats.Elapsed, stats.Examples = old.Elapsed, old.Examples
	j.record.Job.setStats(stats)
	j.items.publish(recorded(stats))
	j.failures.publish(stats.Failed.Total())
}

// count takes no state that is an end.
func (s *Service) count(states ...State) (n int) {
	for _, j := range s.queue {
		if slices.Contains(states, j.state()) {
			n++
		}
	}
	return n
}

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// add stores a job and puts it at the end of the queue.
func (s *Service) add(r *record) (*job, error) {
	if s.count(Queued, Running, Paused) >= maxUnfinished {
		return nil, refuse(http.StatusTooManyRequests, "%d jobs are unfinished; try again later", maxUnfinished)
	}
	s.serial++
	r.Serial, r.Job.ID, r.Job.State, r.Job.Created = s.serial, newID(), Queued, time.Now().UTC()
	r.Job.Stats = engine.StatsOf(frontier.Status{})
	if err := s.folder.create(r.Job.ID, r); err != nil {
		return nil, err
	}
	j := newJob(s.folder.dirOf(r.Job.ID), r)
	s.jobs, s.queue, s.byID[j.id] = append(s.jobs, j), append(s.queue, j), j
	s.dispatch()
	return j, nil
}

// dispatch runs the oldest queued jobs, as far as there is room. A paused job takes none.
func (s *Service) dispatch() {
	s.queue = slices.DeleteFunc(s.queue, func(j *job) bool { return j.state().isEnd() })
	room := s.config.MaxRunning - s.count(Running)
	for _, j := range s.queue {
		if room <= 0 || s.isClosing() {
			return
		}
		if j.state() != Queued || j.record.Stopping {
			continue
		}
		if err := s.start(j); err != nil {
			s.end(j, Failed, err)
		} else {
			room--
		}
	}
}

// change alters a job's record, unless that cannot be stored.
func (s *Service) change(j *job, apply func(*record)) error {
	j.refresh()
	if j.run != nil {
		j.record.Report = j.run.monitor.report()
	}
	changed := *j.record
	apply(&changed)
	err := s.folder.write(&changed)
	if err == nil {
		*j.record = changed
	}
	return err
}

func conflict(state State, done string) error {
	return refuse(http.StatusConflict, "the job is %s, so it cannot be %s", state, done)
}

func (s *Service) pause(j *job) error {
	if j.state().isEnd() {
		return conflict(j.state(), "paused")
	}
	if err := s.change(j, func(r *record) { r.Job.State = Paused }); err != nil {
		return err
	}
	if j.run != nil {
		j.run.engine.Pause()
	}
	s.dispatch()
	return nil
}

// resume puts a paused job back into the queue, at its old place. So too a failed one that has work left.
func (s *Service) resume(j *job) error {
	r, err := s.recordOf(j)
	switch {
	case err != nil:
		return err
	case r.Job.State == Queued, r.Job.State == Running:
		return nil
	case r.Job.State != Paused && !r.Job.Resumable:
		return conflict(r.Job.State, "resumed")
	}
	defer s.dispatch()
	return s.requeue(j, r)
}

// retry lets a job that has lost pages go on with its failed requests.
func (s *Service) retry(j *job) error {
	r, err := s.recordOf(j)
	if err != nil {
		return err
	} else if !r.Job.Retryable {
		return refuse(http.StatusConflict, "only a job that ran to its end under --state and lost pages can be retried")
	}
	// The record comes first. After a crash between the two, the job ends again as it was.
	if err := s.requeue(j, r); err != nil {
		return err
	}
	defer s.dispatch()
	n, err := s.config.Frontier(j.frontierDir(), frontier.Runs{}).Retry(context.Background())
	s.carried.add(r.Job.Spider, Counts{Failures: n}, nil)
	s.catchUp(j)
	return err
}

func (s *Service) requeue(j *job, r record) error {
	job := &r.Job
	if other := s.runOf(job.Schedule); other != nil && other != j {
		return errOverlap(other)
	} else if job.Changes && job.State.isEnd() && s.scheduleByID(job.Schedule) == nil {
		return refuse(http.StatusConflict, "the job's schedule is deleted, and with it what the job needs to go on")
	}
	job.State, job.Ended, job.Error, job.Stats.Reason = Queued, time.Time{}, "", ""
	job.Resumable, job.Retryable, job.Warnings, job.Delivery = false, false, nil, nil
	if err := s.folder.write(&r); err != nil {
		return err
	}
	j.record = &r
	j.seal(false)
	if place, queued := slices.BinarySearchFunc(s.queue, j, byAge); !queued {
		s.queue = slices.Insert(s.queue, place, j)
	}
	return nil
}

// stop ends a job for good. One that has an engine keeps its state until the pages under way are done.
func (s *Service) stop(j *job) error {
	if j.state() == Stopped {
		return nil
	} else if j.state().isEnd() {
		return conflict(j.state(), "stopped")
	}
	if err := s.change(j, func(r *record) { r.Stopping = true }); err != nil {
		return err
	}
	s.windDown(j)
	return nil
}

// windDown ends a job that is stopping. One with items for an output needs an engine for that, since a crash may have
// come before they were all delivered.
func (s *Service) windDown(j *job) {
	switch job := &j.record.Job; {
	case j.run != nil:
		j.run.engine.Stop()
	case job.Output == "" || job.Items == 0:
		s.end(j, Stopped, nil)
	default:
		if err := s.launch(j); err != nil {
			s.end(j, Stopped, err)
		}
	}
}

// forget takes a job that has ended off the list. The caller removes its files.
func (s *Service) forget(j *job) error {
	if !j.state().isEnd() {
		return refuse(http.StatusConflict, "the job is %s; stop it first", j.state())
	}
	if err := s.folder.removeRecord(j.id); err != nil {
		return err
	}
	s.carried.addJob(j)
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	delete(s.byID, j.id)
	return nil
}

// recordOf returns a copy of a job's record as of now.
func (s *Service) recordOf(j *job) (record, error) {
	if j.record != nil {
		j.refresh()
		return *j.record, nil
	}
	r, err := s.folder.read(j.id)
	if err != nil {
		return record{}, err
	}
	return *r, nil
}
