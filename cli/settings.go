package cli

import (
	"cmp"
	"fmt"
	"slices"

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
	site      siteTopic
	arguments argumentsTopic
	changes   changesTopic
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
	service   serviceTopic
	stats     statsTopic
	report    reportTopic
}

// all returns the topics of every crawl, in the order in which they are applied.
func (t *topics) all() []topic {
	return []topic{
		&t.arguments, &t.changes, &t.output, &t.database, &t.limits, &t.pace, &t.network, &t.browser, &t.archive, &t.workers,
		&t.state, &t.dashboard, &t.stats, &t.report,
	}
}

// downloading returns the topics that decide what a download gives, for the commands that have no output and no job.
func (t *topics) downloading() []topic {
	return []topic{&t.limits, &t.pace, &t.network, &t.browser, &t.report}
}

func (a *app) defineSettings() {
	a.config = a.config.WithDefaults()
	a.settings, a.names = pflag.NewFlagSet("settings", pflag.ContinueOnError), map[topic][]string{}
	a.settings.SortFlags = false
	a.settings.StringVar(&a.configFile, "config", "", "read settings from this `FILE`, in place of ./crawl.toml")
	defined := append(a.all(), &a.service)
	if a.isTool {
		defined = append([]topic{&a.site}, defined...)
	}
	for _, t := range defined {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.SortFlags = false
		t.define(a, flags)
		flags.VisitAll(func(flag *pflag.Flag) { a.names[t] = append(a.names[t], flag.Name) })
		a.settings.AddFlagSet(flags)
	}
}

// settingsOf returns the names of the topics' settings, and more.
func (a *app) settingsOf(topics []topic, more ...string) []string {
	for _, t := range topics {
		more = append(more, a.names[t]...)
	}
	return append(more, "config")
}

// crawlSettings returns the names of the settings that a single crawl uses, and more.
func (a *app) crawlSettings(more ...string) []string {
	return without(a.settingsOf(a.all(), slices.Clone(more)...), "max-jobs")
}

// pageSettings returns the names of the settings that hold for pages which are downloaded one by one.
func (a *app) pageSettings() []string {
	return without(a.settingsOf(a.downloading()), "max-pages", "max-items", "max-errors", "depth", "breadth-first", "tolerate",
		"concurrent-items", "always-follow")
}

func without(names []string, unused ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unused, name) })
}

// addSettings gives a command every setting as a flag. Its help shows only those that it uses.
func (a *app) addSettings(cmd *cobra.Command, used []string) {
	cmd.Flags().SortFlags = false
	a.settings.VisitAll(func(setting *pflag.Flag) {
		flag := *setting
		flag.Hidden = !slices.Contains(used, flag.Name)
		cmd.Flags().AddFlag(&flag)
	})
}

// withSettings gives a command the settings, and has run called once all their sources are read.
func (a *app) withSettings(cmd *cobra.Command, used []string, run func(args []string) error) *cobra.Command {
	a.addSettings(cmd, used)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" {
			flag.Value = &singleValue{Value: flag.Value}
		}
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(refuseUnused(cmd, cmd.Name(), isShown), a.readSources(cmd.Flags())); err != nil {
			return usage(err)
		}
		return run(args)
	}
	return cmd
}

func isShown(flag *pflag.Flag) bool { return !flag.Hidden }

// refuseUnused refuses a flag such as -o where it would raise a false hope. The environment and crawl.toml may still
// have that setting, for the other commands.
func refuseUnused(cmd *cobra.Command, what string, isUsed func(*pflag.Flag) bool) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !isUsed(flag) && flag.Name != "quiet" && flag.Name != "verbose" {
			err = usage(fmt.Errorf("%s has no use for --%s; leave it out", what, flag.Name))
		}
	})
	return err
}
