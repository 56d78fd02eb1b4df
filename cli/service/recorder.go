package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/folders"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
)

// A Failure is a line of a job's failed requests.
type Failure struct {
	URL      string `json:"url"`
	Method   string `json:"method,omitempty"`
	Callback string `json:"callback"`
	Referer  string `json:"referer,omitempty"`
	Cause    string `json:"cause"`
	Error    string `json:"error"`
}

// FailureOf describes a failed request, without the secrets in its URLs.
func FailureOf(f frontier.Failure) Failure {
	req := f.Request
	return Failure{
		URL: weburl.WithoutSecrets(req.URL), Method: req.Method, Callback: req.Trail.Kind,
		Referer: weburl.WithoutSecrets(req.Trail.Referer), Cause: f.Cause, Error: f.Detail,
	}
}

// A recorder is a job's frontier and its sink in one, and so keeps its items and failures in step with its commits.
// They are synced before a commit and shown after it, and the committed tally says how many of each to keep after a
// crash. So what a caller has once read is never taken back or repeated.
type recorder struct {
	frontier.Frontier
	job    *job
	isNew  bool        // the frontier is to give up an earlier job's run
	opened atomic.Bool // a commit has been made, so the engine's counts are the job's

	durable         bool
	items, failures *appender
}

func (r *recorder) Open(ctx context.Context, opts frontier.Options) (frontier.Job, error) {
	opts.Retry = nil   // to take some failures out of the tally would leave the wrong ones in their list
	opts.Again = false // a job is one run, even if a crash came just before its end was stored
	info, err := r.Frontier.Open(ctx, opts)
	if err != nil {
		return info, err
	} else if r.isNew && info.Resumed {
		return info, errors.Join(errUndelivered, r.Frontier.Close())
	}
	r.durable = info.Durable
	stats := engine.StatsOf(frontier.Status{Tally: info.Tally})
	if r.items, err = r.job.items.appendAfter(recorded(stats)); err != nil {
		return info, errors.Join(err, r.Frontier.Close())
	}
	if r.failures, err = r.job.failures.appendAfter(stats.Failed.Total()); err != nil {
		return info, errors.Join(err, r.items.files.close(), r.Frontier.Close())
	}
	if r.durable {
		if err := folders.Sync(r.job.dir); err != nil {
			return info, errors.Join(err, r.Close())
		}
	}
	return info, nil
}

// recorded returns how many items a recorder has kept. Those that the job's output has rejected are among them.
func recorded(stats engine.Stats) int64 { return stats.Items + stats.LostItems["rejected by a sink"] }

func (r *recorder) Write(_ context.Context, items []scraper.Item) error {
	for _, item := range items {
		r.items.add(item.JSON)
	}
	return nil // Commit flushes them
}

func (r *recorder) Commit(ctx context.Context, checkpoint frontier.Checkpoint) error {
	for _, result := range checkpoint.Results {
		if result.Step == frontier.Failed {
			failure := frontier.Failure{Request: result.Lease.Request, Cause: result.Cause, Detail: result.Detail}
			line, err := json.Marshal(FailureOf(failure))
			if err != nil {
				return err
			}
			r.failures.add(line)
		}
	}
	if err := cmp.Or(r.items.flush(r.durable), r.failures.flush(r.durable)); err != nil {
		return err
	}
	if err := r.Frontier.Commit(ctx, checkpoint); err != nil {
		return err
	}
	r.items.commit()
	r.failures.commit()
	r.opened.Store(true)
	return nil
}

func (r *recorder) Close() error {
	return errors.Join(r.items.files.close(), r.failures.files.close(), r.Frontier.Close())
}
