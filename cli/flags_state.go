package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
)

// Disk lets --state name a folder. Pass disk.New.
func Disk(newJob func(dir string, runs frontier.Runs) frontier.Stored) Option {
	return func(a *app) { a.state.newJob = newJob }
}

// stateTopic is where a job is kept, and which run of it this is.
type stateTopic struct {
	newJob func(dir string, runs frontier.Runs) frontier.Stored
	place  string // a folder or a Redis URL
	runs   frontier.Runs

	changes bool // the changes topic has its flag
}

// onlyNews reports whether a run leaves out what earlier ones have given.
func (t *stateTopic) onlyNews() bool { return t.runs.Incremental || t.changes }

func (t *stateTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringVar(&t.place, "state", "", "keep the job in `DIR` or at a redis:// URL, to resume it later")
	flags.BoolVar(&t.runs.Again, "again", false, "if the job is finished, begin a new run")
	flags.BoolVar(&t.runs.Incremental, "incremental", false, "as --again, but skip the pages that gave items before")
	flags.Var(duration(&t.runs.Expiry), "expiry", "with --incremental, fetch a page again once its items are this old")
}

func (t *stateTopic) apply(a *app, p *plan) error {
	switch {
	case t.runs.Expiry > 0 && !t.runs.Incremental:
		return usage(errors.New("--expiry is for incremental runs; add --incremental"))
	case t.place == "" && (t.runs.Again || t.runs.Incremental):
		return usage(errors.New("--again and --incremental need a job that is kept; add --state DIR"))
	case t.place == "":
		return nil
	}
	p.summary = append(p.summary, func(stats engine.Stats) []string { return t.advise(a, stats) })
	input, former, err := a.inputOf(p)
	if err != nil {
		return err
	}
	runs := t.runs
	runs.Input, runs.FormerInput, runs.Shape = input, former, fmt.Sprintf("%q", a.shapingSettings())
	if isRedis(t.place) {
		return a.workers.share(a, p, t.place, runs)
	}
	p.config.Frontier, err = t.inFolder(runs)
	return err
}

func (t *stateTopic) inFolder(runs frontier.Runs) (frontier.Stored, error) {
	switch info, err := os.Stat(t.place); {
	case err == nil && !info.IsDir():
		return nil, usage(fmt.Errorf("--state %s is a file; name a folder", t.place))
	case strings.Contains(t.place, "://"): // not quoted, for it may hold a password
		return nil, usage(errors.New("--state takes a folder or a redis:// URL, and this URL is of another kind"))
	case t.newJob == nil:
		return nil, usage(leftOut("jobs on disk", "engine/frontier/disk", "cli.Disk(disk.New)"))
	}
	return t.newJob(t.place, runs), nil
}

// stored returns the job to look into or mend.
func (t *stateTopic) stored(a *app) (frontier.Stored, error) {
	switch {
	case t.place == "":
		return nil, usage(errors.New("name the job with --state DIR"))
	case isRedis(t.place):
		return a.workers.stored(a, t.place)
	}
	return t.inFolder(frontier.Runs{})
}

// advise says how to go on with the job.
func (t *stateTopic) advise(a *app, stats engine.Stats) (lines []string) {
	switch {
	case stats.NothingToDo && (t.runs.Again || t.onlyNews()) && isRedis(t.place):
		lines = append(lines, "The job is finished but still has workers, so no new run was begun. "+
			"One that was killed counts until its --lease ends.")
	case stats.NothingToDo && (t.runs.Again || t.onlyNews()):
		lines = append(lines, "The last run was cut off at its very end and is finished now. The next is a new one.")
	case stats.NothingToDo:
		next := "Add --again to crawl everything anew, --changes for the items that differ, " +
			"or --incremental to skip the pages that gave items."
		lines = append(lines, fmt.Sprintf("This job is already finished (%s, %s), so there is nothing to do.",
			quantity(stats.Pages(), "page"), quantity(stats.Items, "item")), next)
	case stats.Reason == engine.PageLimit || stats.Reason == engine.ItemLimit:
		lines = append(lines, "The limit counts over the whole job. To go on, give a higher limit or none.")
	case stats.Reason != engine.Finished:
		lines = append(lines, "To go on, run the same command again.")
	}
	if stats.LostRequests() > 0 {
		lines = append(lines, fmt.Sprintf(`With this --state, "%s failed" lists the failed requests and "%[1]s retry" `+
			"queues them again. Those that an outage has cost need only the same command again.", a.name))
	}
	return lines
}
