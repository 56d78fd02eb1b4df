package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/internal/weburl"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Print the settings in force, and where each was set",
		Long: "Print the settings in force, in the form of crawl.toml. Each comes from the first that has it:\n" +
			"a flag, a variable such as CRAWL_PER_HOST, crawl.toml, the spider's code, the defaults.\n" +
			"Secrets are hidden.",
		Args:       cobra.NoArgs,
		SuggestFor: []string{"settings"},
	}
	as := spiderFlag(cmd)
	return a.withSettings(cmd, a.settingsOf(append(a.all(), &a.site)), func([]string) error {
		shared := map[string]string{}
		a.settings.VisitAll(func(flag *pflag.Flag) { shared[flag.Name] = tomlValue(flag) })
		if err := a.takeSpiderSettings(*as); err != nil {
			return err
		}
		table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
		a.settings.VisitAll(func(flag *pflag.Flag) {
			if flag.Name == "config" {
				return
			}
			source, set := a.sources[flag.Name]
			line := flag.Name + " = " + tomlValue(flag)
			if !set { // as a comment, so that the output can be saved and edited
				line = "# " + line
			}
			if !set && tomlValue(flag) != shared[flag.Name] {
				source = "the spider"
			}
			fmt.Fprintf(table, "%s\t# %s\n", line, cmp.Or(source, "default"))
		})
		return table.Flush()
	})
}

// takeSpiderSettings puts in force what [For] gives to the spider that --spider means.
func (a *app) takeSpiderSettings(name string) error {
	if name == "" && (len(a.perSpider) == 0 || len(a.spiders) > 1) {
		return nil
	}
	recipe, err := a.actingSpider(name)
	if recipe == nil {
		return err
	}
	p := &plan{recipe: recipe, config: a.config}
	err = a.arguments.apply(a, p)
	a.config = p.config
	return err
}

func tomlValue(flag *pflag.Flag) string {
	_, secret := flag.Annotations["secret"]
	quote := func(text string) string {
		if secret && text != "" {
			text = "(hidden)"
		} else if before, _, isURL := strings.Cut(text, "://"); isURL {
			start := strings.LastIndex(before, "=") + 1 // in NAME=URL
			text = text[:start] + weburl.WithoutSecrets(text[start:])
		}
		var quoted strings.Builder
		_ = jsonLines(&quoted).Encode(text) // a string always encodes, and is then valid TOML too
		return strings.TrimSpace(quoted.String())
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		var texts []string
		for _, text := range list.GetSlice() {
			texts = append(texts, quote(text))
		}
		return "[" + strings.Join(texts, ", ") + "]"
	}
	text := flag.Value.String()
	_, err := strconv.ParseFloat(text, 64)
	if kind := flag.Value.Type(); kind == "bool" || err == nil && kind != "string" {
		return text
	}
	return quote(text)
}
