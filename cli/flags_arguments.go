package cli

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/spider"
)

// argumentsTopic is the spider's own arguments.
type argumentsTopic struct{ pairs []string }

func (t *argumentsTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&t.pairs, "arg", "a", nil, "give the spider an argument: `KEY=VALUE`")
}

func (t *argumentsTopic) apply(a *app, p *plan) error {
	given := spider.Args{}
	for _, pair := range t.pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return usage(fmt.Errorf("argument %q has no value; write it as KEY=VALUE", key))
		}
		key = strings.TrimSpace(key)
		given[key] = append(given[key], value)
	}
	p.args, p.recipe = given, a.withSecrets(p.recipe)
	return usage(a.adjust(&p.config, p.recipe, given))
}

// withSecrets returns a spider that takes its secret arguments from the environment as it is built, so that they are
// in nothing that is shown or stored.
func (a *app) withSecrets(recipe spider.Recipe) spider.Recipe { return secretive{recipe, a.getenv} }

type secretive struct {
	spider.Recipe
	getenv func(string) string
}

func (s secretive) Build(given spider.Args) (*spider.Program, error) {
	args := spider.Args{}
	maps.Copy(args, given)
	for _, param := range s.Params() {
		if param.Env == "" {
			continue
		}
		if args[param.Name] != nil {
			return nil, fmt.Errorf("argument %s is a secret; set it in the environment variable %s",
				param.Name, param.Env)
		}
		if secret := s.getenv(param.Env); secret != "" {
			args[param.Name] = []string{secret}
		}
	}
	return s.Recipe.Build(args)
}

// describeSpiders returns the help on the spiders and their arguments.
func (a *app) describeSpiders() string {
	var help strings.Builder
	table := tabwriter.NewWriter(&help, 0, 0, 3, ' ', 0)
	for _, recipe := range a.spiders {
		if len(recipe.Params()) == 0 {
			fmt.Fprintf(table, "The spider %s takes no arguments.\n", recipe.Name())
			continue
		}
		fmt.Fprintf(table, "The spider %s takes:\n", recipe.Name())
		for _, param := range recipe.Params() {
			how, note := fmt.Sprintf("-a %s=%s", param.Name, placeholder(param.Type)), ""
			if param.Env != "" {
				how = "$" + param.Env
			}
			if param.Default != "" {
				note = fmt.Sprintf(" (default %s)", param.Default)
			} else if param.Required {
				note = " (required)"
			}
			fmt.Fprintf(table, "  %s\t%s\n", how, strings.TrimSpace(param.Help+note))
		}
	}
	table.Flush()
	return help.String()
}

// placeholder says what to type for an argument of a Go type.
func placeholder(goType string) string {
	element, repeatable := strings.CutPrefix(goType, "[]")
	word := cmp.Or(map[string]string{
		"string": "TEXT", "bool": "true|false", "int": "N", "uint": "N", "float": "NUMBER",
		"time.Time": "DATE", "time.Duration": "TIME",
	}[strings.TrimRight(element, "0123456789")], "VALUE")
	if repeatable {
		return word + " ..."
	}
	return word
}

// completeArgument offers the names of the spiders' arguments after -a.
func (a *app) completeArgument(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, recipe := range a.spiders {
		for _, param := range recipe.Params() {
			if param.Env == "" {
				names = append(names, cobra.CompletionWithDesc(param.Name+"=", param.Help))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}
