package cli

import (
	"fmt"
	"regexp"

	"github.com/spf13/pflag"
)

// limitsTopic is how far a crawl goes, and how much it does at once.
type limitsTopic struct{}

func (limitsTopic) define(a *app, flags *pflag.FlagSet) {
	c := &a.config
	flags.Var(count(&c.MaxPages, 0), "max-pages", "stop after exactly this many pages are parsed")
	flags.Var(count(&c.MaxItems, 0), "max-items", "stop after exactly this many items")
	flags.Var(count(&c.MaxErrors, 0), "max-errors", "stop with exit code 3 at this many failed pages and lost items")
	flags.Var(duration(&c.MaxTime), "max-time", "stop after this long")
	flags.Var(countOrNone(&c.MaxDepth), "depth", "follow at most this many links from a start URL; 0 follows none")
	flags.BoolVar(&c.BreadthFirst, "breadth-first", c.BreadthFirst, "take the shallowest request first")
	flags.StringArrayVar(&c.AlwaysFollow, "always-follow", c.AlwaysFollow,
		"never take a link that matches `REGEXP` for a trap, a copy or a log-out")
	flags.Var(share(&c.Tolerate), "tolerate", "the share of pages or items that may be lost without exit code 3")
	flags.Var(count(&c.Concurrency, 1), "concurrency", "downloads in flight over all hosts")
	flags.Var(count(&c.ConcurrentItems, 1), "concurrent-items", "items in the pipeline at once")
	flags.Var(size(&c.ResponseBudget), "response-budget", "start no download while this much waits to be processed")
}

func (limitsTopic) apply(a *app, _ *plan) error {
	for _, pattern := range a.config.AlwaysFollow {
		if _, err := regexp.Compile(pattern); err != nil {
			return usage(fmt.Errorf("--always-follow: %w", err))
		}
	}
	return nil
}
