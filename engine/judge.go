package engine

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/scraper"
)

// ErrNoPages is the error of a crawl in which every request failed or was skipped.
var ErrNoPages = errors.New("no page succeeded")

// ErrTooManyErrors is the error of a crawl that has reached [Config.MaxErrors].
var ErrTooManyErrors = errors.New("the crawl has reached its limit on errors")

// A LostError is the error of a crawl that ran to its end, but lost more than [Config.Tolerate] allows.
type LostError struct {
	Requests int64 // see [Stats.LostRequests]
	Items    int64
}

func (e *LostError) Error() string {
	var lost []string
	if e.Requests > 0 {
		lost = append(lost, fmt.Sprintf("%d of its requests", e.Requests))
	}
	if e.Items > 0 {
		lost = append(lost, fmt.Sprintf("%d of its items", e.Items))
	}
	return "the crawl lost " + strings.Join(lost, " and ")
}

// A CheckError is the error of a crawl whose items did not pass a sink's check. See [scraper.SinkHooks.OnCheck].
type CheckError struct{ Err error }

func (e *CheckError) Error() string { return e.Err.Error() }
func (e *CheckError) Unwrap() error { return e.Err }

// A judge decides from a crawl's stats whether its data is right and whole.
type judge struct {
	collector *collector
	checks    []func(counts map[string]int64) error // the spider's; none in an incremental run, which skips pages
	tolerate  float64
	// onlyChanges says that no later run gives these items again, so they are to be kept even if a check fails.
	onlyChanges bool
}

// verdict returns the ending and the error of a crawl that nothing broke.
func (j judge) verdict(stats Stats, checkSinks func() error) (scraper.Ending, error) {
	succeeded := stats.anySucceeded()
	switch {
	case stats.Reason == Stopped && !succeeded:
		return scraper.Failed, nil // there is nothing to put in an old file's place
	case !succeeded && stats.Requests() > 0:
		return scraper.Failed, j.collector.explain(ErrNoPages)
	case stats.Reason == ErrorLimit:
		return scraper.Failed, errors.Join(ErrTooManyErrors, j.losses(stats))
	}
	ending := scraper.Stopped
	if stats.Pending == 0 && stats.Reason == Finished {
		ending = scraper.Finished
	}
	if stats.Reason == Stopped {
		ending = stoppedEnding(stats)
	} else if err := j.check(stats, checkSinks); err != nil {
		if !j.onlyChanges {
			ending = scraper.Failed
		}
		return ending, &CheckError{Err: err}
	}
	return ending, j.losses(stats)
}

// isSound reports whether a run has worked as a whole: some page was read, and the spider's checks pass.
func (j judge) isSound(stats Stats) bool {
	return stats.anySucceeded() && j.check(stats, func() error { return nil }) == nil
}

// losses returns a [*LostError] if more was lost than is tolerated.
func (j judge) losses(stats Stats) error {
	lost := &LostError{Requests: stats.LostRequests(), Items: stats.LostItems.Total()}
	tooMany := func(lost, of int64) bool { return float64(lost) > j.tolerate*float64(of) }
	if tooMany(lost.Requests, stats.Parsed+stats.Failed.Total()) || tooMany(lost.Items, stats.found()+lost.Items) {
		return lost
	}
	return nil
}

// stoppedEnding keeps the old outputs when a crawl is interrupted before its first item.
func stoppedEnding(stats Stats) scraper.Ending {
	if stats.Items == 0 {
		return scraper.Failed
	}
	return scraper.Stopped
}

// check asks the spider first, since it can name the cause of what a sink would find.
func (j judge) check(stats Stats, checkSinks func() error) error {
	if j.countsCoverJob(stats) {
		counts := Causes{}
		maps.Copy(counts, stats.Counts)
		maps.Copy(counts, stats.PrivateCounts)
		for _, check := range j.checks {
			if err := check(counts); err != nil {
				return err
			}
		}
	}
	return checkSinks()
}

// countsCoverJob reports whether the spider has counted every page. It has not if a program without its
// checks began the job, or if a limit has cut a page short.
func (j judge) countsCoverJob(stats Stats) bool {
	var checked int64
	j.collector.update(func() { checked = j.collector.tally[frontier.Counter{Name: countChecked}] })
	return checked >= stats.Parsed && stats.Partial == 0
}
