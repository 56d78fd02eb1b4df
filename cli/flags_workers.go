package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine/frontier"
)

// A SharedJob is a job that workers on many machines share.
type SharedJob interface {
	frontier.Stored
	// Add queues requests from outside the workers. If the spider is named, the job must be its.
	Add(ctx context.Context, spider string, entries []frontier.Entry) ([]frontier.Verdict, error)
}

// Redis lets --state name a redis:// URL. Pass redis.New.
func Redis[Job SharedJob](newJob func(url string, sharing frontier.Sharing) (Job, error)) Option {
	return func(a *app) {
		a.workers.newJob = func(url string, sharing frontier.Sharing) (SharedJob, error) { return newJob(url, sharing) }
	}
}

// workersTopic is how this process shares a job with others. The state topic decides whether it does.
type workersTopic struct {
	newJob  func(url string, sharing frontier.Sharing) (SharedJob, error)
	sharing frontier.Sharing
}

func (t *workersTopic) define(_ *app, flags *pflag.FlagSet) {
	t.sharing.Lease = 30 * time.Second
	flags.StringVar(&t.sharing.Job, "job", "", "call the job in Redis `NAME`, not by the spider's name")
	flags.Var(duration(&t.sharing.Lease), "lease", "let others take over from a worker that is silent this long")
	flags.BoolVar(&t.sharing.Wait, "wait", false, "when the job in Redis is done, wait for more")
}

func (t *workersTopic) apply(a *app, _ *plan) error {
	if (t.sharing.Job != "" || t.sharing.Wait) && !isRedis(a.state.place) {
		return usage(errors.New("--job and --wait are for a job that workers share; add --state redis://HOST; " +
			"for a pause between requests use --delay"))
	}
	return nil
}

// isRedis reports whether a --state names a server and not a folder.
func isRedis(state string) bool {
	scheme, _, isURL := strings.Cut(strings.ToLower(strings.TrimSpace(state)), "://")
	return isURL && slices.Contains([]string{"redis", "rediss", "valkey", "valkeys"}, scheme)
}

// share makes a crawl one worker of the job at a URL.
func (t *workersTopic) share(_ *app, p *plan, url string, runs frontier.Runs) (err error) {
	sharing := t.sharing
	sharing.Again, sharing.Incremental, sharing.Expiry = runs.Again, runs.Incremental, runs.Expiry
	sharing.Input, sharing.FormerInput, sharing.Shape = runs.Input, runs.FormerInput, runs.Shape
	p.config.Frontier, err = t.open(url, sharing)
	return err
}

// stored returns the job at a URL, to look into or add to.
func (t *workersTopic) stored(a *app, url string) (SharedJob, error) {
	sharing := t.sharing
	sharing.Job = cmp.Or(sharing.Job, a.ownSpider())
	return t.open(url, sharing)
}

// ownSpider returns the name of the spider if this program is that of just one.
func (a *app) ownSpider() string {
	if a.isTool || len(a.spiders) != 1 {
		return ""
	}
	return a.spiders[0].Name()
}

func (t *workersTopic) open(url string, sharing frontier.Sharing) (SharedJob, error) {
	if t.newJob == nil {
		return nil, usage(leftOut("Redis", "engine/frontier/redis", "cli.Redis(redis.New)"))
	}
	job, err := t.newJob(strings.TrimSpace(url), sharing)
	if err != nil {
		return nil, usage(err)
	}
	return job, nil
}
