package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/version"
)

// authorCommands are those for writing a spider.
func (a *app) authorCommands() []*cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the spiders", Long: a.describeSpiders(), Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			for _, recipe := range a.spiders {
				fmt.Fprintln(a.stdout, recipe.Name())
			}
		},
	}
	showVersion := &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Fprintf(a.stdout, "Trawl %s (%s, %s/%s)\n", version.Number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
	commands := []*cobra.Command{list, a.fetchCommand(), a.parseCommand(), a.shellCommand(), a.configCommand(), showVersion}
	if a.isTool {
		commands = append(commands, a.newCommand(), a.runCommand())
	}
	return commands
}
