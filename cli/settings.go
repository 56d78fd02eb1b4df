package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A topic is a group of settings, and what they do to a crawl.
type topic interface {
	// define adds the settings as flags, bound to the topic's fields or to those of a.config, whose values are the
	// defaults. A setting's name is also its key in crawl.toml and, in capitals, its CRAWL_ variable.
	define(a *app, flags *pflag.FlagSet)
	// apply checks the settings and adds what they ask for to a plan. It sends no request and harms no file. An
	// error in the settings is marked with usage.
	apply(a *app, p *plan) error
}

type topics struct {
	arguments argumentsTopic
	output    outputTopic
	database  databaseTopic
	limits    limitsTopic
	pace      paceTopic
	network   networkTopic
	browser   browserTopic
	archive   archiveTopic
	workers   workersTopic
	state     stateTopic
	dashboard dashboardTopic
	report    reportTopic
}

// all returns the topics in the order in which they are shown and applied.
func (t *topics) all() []topic {
	return []topic{
		&t.arguments, &t.output, &t.database, &t.limits, &t.pace, &t.network, &t.browser, &t.archive, &t.workers,
		&t.state, &t.dashboard, &t.report,
	}
}

func (a *app) defineSettings() {
	a.config = a.config.WithDefaults()
	a.settings = pflag.NewFlagSet("settings", pflag.ContinueOnError)
	a.settings.SortFlags = false
	a.settings.StringVar(&a.configFile, "config", "", "read settings from this `FILE`, in place of ./crawl.toml")
	for _, t := range a.all() {
		t.define(a, a.settings)
	}
}

// withSettings gives a command the settings as flags, and has run called once all their sources are read.
func (a *app) withSettings(cmd *cobra.Command, run func(cmd *cobra.Command, args []string) error) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(a.settings)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.readSources(); err != nil {
			return usage(err)
		}
		return run(cmd, args)
	}
	return cmd
}
