package cli

import (
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/scraper"
)

type databaseTopic struct{}

func (*databaseTopic) define(*app, *pflag.FlagSet) {}

func (*databaseTopic) apply(*app, *plan) error { return nil }

// sinkFor returns the sink for an output, if that names a database.
func (*databaseTopic) sinkFor(string, bool) (sink scraper.Sink, isDatabase bool, err error) {
	return nil, false, nil
}
