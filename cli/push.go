package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

func (a *app) pushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "push URL...",
		Short:   "Add start URLs to a job in Redis",
		Long:    "Add URLs to a job that workers share. They go to the spider's first callback, as its start URLs do.",
		Example: "  crawl push --state redis://10.0.0.5 https://shop.example/new",
	}
	return a.withSettings(cmd, func(cmd *cobra.Command, urls []string) error {
		if !isRedis(a.state.place) {
			return usage(errors.New("push adds to a job that workers share; add --state redis://HOST"))
		}
		entries, err := startEntries(urls)
		if err != nil {
			return usage(err)
		}
		job, err := a.workers.stored(a, a.state.place)
		if err != nil {
			return err
		}
		owner := ""
		if len(a.spiders) == 1 {
			owner = a.spiders[0].Name()
		}
		verdicts, err := job.Add(cmd.Context(), owner, entries)
		if err != nil {
			return err
		}
		var counts [frontier.Unchanged + 1]int64
		for _, verdict := range verdicts {
			counts[verdict]++
		}
		queued := quantity(counts[frontier.Queued], "URL")
		fmt.Fprintf(a.stdout, "%s queued, %d seen before\n", queued, counts[frontier.Duplicate])
		return nil
	})
}

// startEntries makes requests that name no callback, which a worker gives to its spider's first.
func startEntries(urls []string) ([]frontier.Entry, error) {
	if len(urls) == 0 {
		return nil, errors.New("no URL to push; give at least one")
	}
	entries := make([]frontier.Entry, len(urls))
	for i, typed := range urls {
		url, err := weburl.Typed(typed)
		if err != nil {
			return nil, fmt.Errorf("URL %q: %w", weburl.Redact(typed), err)
		}
		req := &spider.Request{URL: url, Trail: spider.Trail{Home: weburl.Origin(url)}}
		entries[i] = frontier.Entry{ID: frontier.Fingerprint(req), Request: req}
	}
	return entries, nil
}
