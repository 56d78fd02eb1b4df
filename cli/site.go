package cli

import (
	"github.com/spf13/cobra"

	"github.com/trawl/trawl/spider/site"
)

func (a *app) siteCommand() *cobra.Command {
	var options site.Options
	cmd := &cobra.Command{
		Use:   "site URL...",
		Short: "Crawl sites with no code",
		Long: "Follow the links within the start URLs' hosts, and give an item for each HTML page: its url, status and\n" +
			"title, or the fields that you name.",
		Example: `  crawl site example.com -o pages.csv
  crawl site shop.example --each .product --field name=h2 --field 'link=a::attr(href)' -O products.jsonl`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Fields, "field", nil, "take the first match as a field: `NAME=SELECTOR`; NAME[]= takes all")
	flags.StringVar(&options.Each, "each", "", "give an item for each match of `SELECTOR`, with the fields inside it")
	flags.StringArrayVar(&options.Allow, "allow", nil, "follow only the links that match `REGEXP`")
	flags.StringArrayVar(&options.Deny, "deny", nil, "follow no link that matches `REGEXP`")
	a.downloads.defineOn(flags)

	return a.withSettings(cmd, func(_ *cobra.Command, urls []string) error {
		options.URLs = urls
		s, err := site.New(options)
		if err == nil {
			err = a.downloads.addTo(s, options)
		}
		if err != nil {
			return usage(err)
		}
		if !a.settings.Changed("breadth-first") {
			a.config.BreadthFirst = true
		}
		return a.crawl(s)
	})
}
