package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commonFlags are what most crawls need, and come first in the help.
var commonFlags = []string{"field", "each", "markdown", "arg", "output", "overwrite", "depth", "max-pages", "delay", "render", "state"}

// printUsage is cobra's usage, with the settings under the headings of their topics.
func (a *app) printUsage(cmd *cobra.Command) error {
	var common []string
	if flag := cmd.Flags().Lookup("output"); flag != nil && !flag.Hidden { // the other commands have few flags
		common = commonFlags
	}
	var grouped strings.Builder
	for _, group := range []struct {
		heading string
		names   []string
	}{
		{"Common flags", common},
		{"Pages and fields", a.namesOf(&a.site)},
		{"Arguments", a.namesOf(&a.arguments)},
		{"Output", a.namesOf(&a.output, &a.database, &a.archive)},
		{"Limits", a.namesOf(&a.limits)},
		{"Pace", a.namesOf(&a.pace)},
		{"Network and cache", a.namesOf(&a.network)},
		{"Browser", a.namesOf(&a.browser)},
		{"Jobs", a.namesOf(&a.state, &a.changes, &a.workers)},
		{"Monitoring", a.namesOf(&a.dashboard, &a.stats, &a.report)},
	} {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.SortFlags = false
		for _, name := range group.names {
			if flag := cmd.Flags().Lookup(name); flag != nil && !flag.Hidden {
				flags.AddFlag(new(*flag))
				flag.Hidden = true // from later lists; the command ends with its help
			}
		}
		if flags.HasFlags() {
			fmt.Fprintf(&grouped, "\n%s:\n%s", group.heading, flags.FlagUsages())
		}
	}
	err := new(cobra.Command).UsageFunc()(cmd)
	cmd.Print(grouped.String())
	return err
}

func (a *app) namesOf(topics ...topic) (names []string) {
	for _, t := range topics {
		names = append(names, a.names[t]...)
	}
	return names
}
