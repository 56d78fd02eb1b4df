package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/frontier"
)

// The runs of a schedule with changes share one frontier, which remembers their items. The methods in this file need
// the service's lock.

// A watch is how a job compares its items with those of its schedule's earlier runs.
type watch struct {
	Key    []string `json:"key,omitempty"`
	Ignore []string `json:"ignore,omitempty"`
	// Earlier is the start of the run that the frontier held when the job was made. Any other is the job's own.
	Earlier time.Time `json:"earlier,omitzero"`
}

var errUndelivered = errors.New("an earlier run of the schedule has left items that its output never took, " +
	"and can no longer be resumed; delete the schedule and make it anew")

func (s *Service) sharedFrontierDir(schedule string) string {
	return filepath.Join(s.scheduleFolder.dirOf(schedule), "frontier")
}

func (s *Service) sharedFrontier(schedule string, runs frontier.Runs) frontier.Stored {
	return s.config.Frontier(s.sharedFrontierDir(schedule), runs)
}

// lastStart returns the zero time if a schedule's frontier holds no run.
func (s *Service) lastStart(schedule string) time.Time {
	status, _ := s.sharedFrontier(schedule, frontier.Runs{}).Status(context.Background())
	return status.Started
}

// watchFor returns nil for a schedule without changes. The items of another spider or key cannot be matched, so they
// are forgotten.
func (s *Service) watchFor(p *schedule) (*watch, error) {
	if !p.Changes {
		return nil, nil
	}
	if matching := append([]string{p.Job.Spider}, slices.Sorted(slices.Values(p.Key))...); !slices.Equal(matching, p.Matching) {
		if err := os.RemoveAll(s.sharedFrontierDir(p.ID)); err != nil {
			return nil, err
		} else if err := s.changeSchedule(p, func(p *schedule) { p.Matching = matching }); err != nil {
			return nil, err
		}
	}
	return &watch{Key: p.Key, Ignore: p.Ignore, Earlier: s.lastStart(p.ID)}, nil
}

// frontierOf returns a durable job's frontier, and whether that still holds an earlier job's run, to be given up.
func (s *Service) frontierOf(j *job) (stored frontier.Stored, isNew bool) {
	w, schedule := j.record.Watch, j.record.Job.Schedule
	if w == nil {
		return s.config.Frontier(j.frontierDir(), frontier.Runs{}), false
	}
	isNew = !w.Earlier.IsZero() && s.lastStart(schedule).Equal(w.Earlier)
	return s.sharedFrontier(schedule, frontier.Runs{Abandon: isNew}), isNew
}

// owingRun returns a schedule's last job if that has failed with news for its output. It is resumed as the next run.
func (s *Service) owingRun(p *schedule) (*job, record) {
	if p != nil && len(p.Runs) > 0 {
		if j := s.byID[p.Runs[len(p.Runs)-1].ID]; j != nil && j.state() == Failed {
			if r, err := s.recordOf(j); err == nil && r.Job.Changes && r.Job.Resumable {
				return j, r
			}
		}
	}
	return nil, record{}
}
