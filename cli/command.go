package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/version"
	"github.com/trawl/trawl/spider"
)

// Command adds a command of your own, in place of any built-in one of its name. Its context ends at Ctrl-C, and its
// error is printed and gives exit code 1.
func Command(cmd *cobra.Command) Option { return command(func(*app) *cobra.Command { return cmd }) }

// command adds a command that is made once the settings are defined.
func command(newCommand func(*app) *cobra.Command) Option {
	return func(a *app) { a.commands = append(a.commands, newCommand) }
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{Use: a.name, Short: "Crawl web sites, with no code or with a spider written in Go"}
	if a.isTool {
		// Flags may come before the command's name, which cobra finds only if it knows which of them take a value.
		a.addSettings(root, nil)
		root.RunE = needCommand
		root.AddCommand(a.siteCommand(), a.suggestCommand(), a.newCommand(), a.runCommand())
		if a.demo != nil {
			root.AddCommand(a.demoCommand())
		}
	} else {
		root = a.spiderCommand()
		_ = root.RegisterFlagCompletionFunc("arg", a.completeArgument) // fails only for a flag that is not defined
	}
	root.AddCommand(a.listCommand(), a.fetchCommand(), a.parseCommand(), a.shellCommand(), a.configCommand())
	root.AddCommand(a.jobCommands()...)
	root.AddCommand(a.pushCommand(), a.serveCommand(), a.versionCommand())
	for _, newCommand := range a.commands {
		added := newCommand(a)
		if namesake, _, _ := root.Find([]string{added.Name()}); namesake != root {
			root.RemoveCommand(namesake)
		}
		root.AddCommand(added)
	}
	root.SetOut(a.out)
	root.SetUsageFunc(a.printUsage)
	root.SetFlagErrorFunc(a.explainFlagError)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = needCommand
	}
	root.Version = version.Number
	root.SilenceErrors, root.SilenceUsage = true, true
	return root
}

// onStart has f called when what was typed has passed, and a command begins. A hook on the root would not do, since a
// command's own takes its place.
func onStart(cmd *cobra.Command, f func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error { f(); return run(cmd, args) }
	}
	for _, sub := range cmd.Commands() {
		onStart(sub, f)
	}
}

// needCommand runs a command that only holds others. Alone it asks for the help, but with flags it is a mistake.
func needCommand(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().NFlag() > 0 {
		return usage(fmt.Errorf("name a command; %s --help lists them", cmd.CommandPath()))
	}
	return cmd.Help()
}

// spiderCommand is a spider's binary running itself.
func (a *app) spiderCommand() *cobra.Command {
	cmd := &cobra.Command{Use: a.name, Short: "Run the spider " + a.spiders[0].Name(), Long: a.describeSpiders()}
	if len(a.spiders) > 1 {
		cmd.Use, cmd.Short = a.name+" SPIDER", "Run a spider"
	}
	cmd.Args = cobra.MaximumNArgs(1)
	return a.withSettings(cmd, a.crawlSettings(), func(args []string) error {
		recipe, err := a.findSpider(strings.Join(args, ""))
		if err != nil {
			return err
		}
		return a.crawl(recipe)
	})
}

// findSpider returns the spider of that name, or the only one if the name is empty.
func (a *app) findSpider(name string) (spider.Recipe, error) {
	var names []string
	for _, recipe := range a.spiders {
		if recipe.Name() == name || name == "" && len(a.spiders) == 1 {
			return recipe, nil
		}
		names = append(names, recipe.Name())
	}
	known := strings.Join(names, ", ")
	if name == "" {
		return nil, usage(fmt.Errorf("name the spider to run: %s", known))
	}
	return nil, usage(fmt.Errorf("%q is no command and no spider (%s); see %s --help", name, known, a.name))
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the spiders", Long: a.describeSpiders(), Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			for _, recipe := range a.spiders {
				fmt.Fprintln(a.out, recipe.Name())
			}
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			fmt.Fprintf(a.out, "Trawl %s (%s, %s)\n", version.Number, runtime.Version(), platform)
		},
	}
}
