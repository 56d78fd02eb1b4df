package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/spider/suggest"
)

func (a *app) suggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "suggest URL", Short: "Print a spider file for a page: its records, their fields and the next page",
		Example: `  crawl suggest shop.example/books > books.toml && crawl run books.toml -O books.csv
  crawl suggest shop.example/books/7 --like 'title=Emma' --like price:number=9.99`,
		Args: cobra.ExactArgs(1),
	}
	likes := cmd.Flags().StringArray("like", nil, "find a selector that gives this value: `NAME[:TYPE]=VALUE` (repeatable)")
	inGo := cmd.Flags().Bool("go", false, "print a Go spider")
	as := spiderFlag(cmd)
	return a.withSettings(cmd, append(a.pageSettings(), "arg"), func(args []string) error {
		return a.browse(*as, args[0], func(get getter) error {
			res, err := get(args[0])
			if err != nil {
				return err
			}
			suggestion, err := suggest.From(res, *likes...)
			if err != nil {
				return err
			}
			text := suggestion.SpiderFile()
			if *inGo {
				text, err = suggestion.GoSpider()
			}
			fmt.Fprint(a.out, text)
			return err
		})
	})
}
