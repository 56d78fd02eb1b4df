package cli

import (
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/scraper/feed"
)

// outputTopic is where the items go.
type outputTopic struct{ add, replace []string }

func (t *outputTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&t.add, "output", "o", nil, "add the items to `FILE`, in the format of its extension")
	flags.StringArrayVarP(&t.replace, "overwrite", "O", nil, "replace `FILE` with the items")
}

func (t *outputTopic) toStdout() bool { return len(t.add)+len(t.replace) == 0 }

func (t *outputTopic) apply(a *app, p *plan) error {
	if t.toStdout() {
		p.sinks = append(p.sinks, feed.Lines(a.stdout))
	}
	for i, path := range append(t.add, t.replace...) {
		replace := i >= len(t.add)
		sink, isDatabase, err := a.database.sinkFor(path, replace)
		if !isDatabase {
			if err = checkFilePath("output", path); err == nil {
				sink, err = feed.New(path, feed.Options{Replace: replace})
			}
		}
		if err != nil {
			return usage(err)
		}
		p.sinks = append(p.sinks, sink)
	}
	return nil
}
