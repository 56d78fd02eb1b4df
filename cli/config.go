package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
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
		Long: "Print the settings in force, in the form of " + configName + ". Each comes from the first that has it: a flag,\n" +
			"a variable such as CRAWL_PER_HOST, " + configName + ", the spider's code, the defaults. Secrets are hidden.",
		Args: cobra.NoArgs,
	}
	return a.withSettings(cmd, func(*cobra.Command, []string) error {
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		a.settings.VisitAll(func(flag *pflag.Flag) {
			if flag.Name == "config" {
				return
			}
			source, set := a.sources[flag.Name]
			line := flag.Name + " = " + tomlValue(flag)
			if !set { // as a comment, so that the output can be saved and edited
				line = "# " + line
			}
			fmt.Fprintf(table, "%s\t# %s\n", line, cmp.Or(source, "default"))
		})
		return table.Flush()
	})
}

func tomlValue(flag *pflag.Flag) string {
	_, secret := flag.Annotations["secret"]
	quote := func(text string) string {
		if secret && text != "" {
			text = "(hidden)"
		}
		quoted, _ := json.Marshal(withoutPassword(text)) // a string always encodes, and is then valid TOML too
		return string(quoted)
	}
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		var texts []string
		for _, text := range list.GetSlice() {
			texts = append(texts, quote(text))
		}
		return "[" + strings.Join(texts, ", ") + "]"
	}
	text := flag.Value.String()
	if _, err := strconv.ParseFloat(text, 64); flag.Value.Type() == "bool" || err == nil && flag.Value.Type() != "string" {
		return text
	}
	return quote(text)
}

var passwordParameter = regexp.MustCompile(`(?i)(password=)[^&]*`)

// withoutPassword takes the credentials out of a URL, such as a database's.
func withoutPassword(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return passwordParameter.ReplaceAllString(weburl.Redact(text), "${1}(hidden)")
}
