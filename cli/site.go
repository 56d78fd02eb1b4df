package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// Markdown gives the crawl command its --markdown: pass article.Markdown. A spider's own binary has no "site" command,
// and so does not link what that needs.
func Markdown(convert site.MarkdownFunc) Option { return Spiders(site.Recipe{Markdown: convert}) }

// siteRecipe returns the site spider, and makes sure that it is among the spiders.
func (a *app) siteRecipe() site.Recipe {
	for _, listed := range a.spiders {
		if recipe, ok := listed.(site.Recipe); ok {
			return recipe
		}
	}
	a.spiders = append(a.spiders, site.Recipe{})
	return site.Recipe{}
}

func (a *app) siteCommand() *cobra.Command {
	var (
		recipe   = a.siteRecipe()
		options  site.Options
		listName string
		markdown bool
	)
	cmd := &cobra.Command{
		Use:   "site URL...",
		Short: "Crawl sites with no code",
		Long: "Follow the links within the start URLs' hosts, and give an item for each HTML page: its url,\n" +
			"status and title, or the fields that you name.",
		Example: `  crawl site example.com -o pages.csv
  crawl site shop.example --each .product --field name=h2 --field 'link=a::attr(href)' -O products.jsonl
  crawl site docs.example --sitemap --markdown -O docs.jsonl
  crawl site --urls list.csv --depth 0`,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Fields, "field", nil,
		"take the first match as a field: `NAME=SELECTOR`; NAME[]= takes all")
	flags.StringVar(&options.Each, "each", "", "give an item for each match of `SELECTOR`, with the fields inside it")
	flags.StringArrayVar(&options.Allow, "allow", nil, "follow only the links that match `REGEXP`")
	flags.StringArrayVar(&options.Deny, "deny", nil, "follow no link that matches `REGEXP`")
	flags.StringVar(&listName, "urls", "", "read start URLs from `FILE`: one a line, or CSV; - is standard input")
	flags.BoolVar(&options.Sitemap, "sitemap", false, "also crawl the pages in the sites' sitemaps")
	flags.BoolVar(&markdown, "markdown", false, "add each page's main text as the field markdown")
	a.downloads.defineOn(flags)

	return a.withSettings(cmd, func(_ *cobra.Command, urls []string) error {
		options.URLs, options.Files = urls, a.downloads.names()
		if markdown {
			if options.Markdown = recipe.Markdown; recipe.Markdown == nil {
				return usage(site.ErrNoMarkdown)
			}
		}
		return a.crawlSite(options, listName)
	})
}

func (a *app) crawlSite(options site.Options, listName string) error {
	if options.Sitemap && a.config.MaxDepth == engine.None {
		return usage(errors.New("a sitemap's pages are one link from the start, so --depth 0 has none; use --depth 1"))
	}
	list := &urlList{name: listName}
	defer list.close()
	if listName != "" {
		options.List = list.urls
	}
	s, err := site.New(options)
	if err == nil {
		err = a.downloads.addTo(s, options)
	}
	if err != nil {
		return usage(err)
	}
	var recipe spider.Recipe = s
	if listName != "" {
		if err := list.open(a.interrupted, a.stdin); errors.Is(err, context.Canceled) {
			return err
		} else if err != nil {
			return usage(err)
		}
		recipe = listedSites{s, list}
	}
	if !a.settings.Changed("breadth-first") {
		a.config.BreadthFirst = true
	}
	return a.crawl(recipe)
}

// listedSites is the site spider with start URLs that its program does not show.
type listedSites struct {
	spider.Recipe
	list *urlList
}

// Input tells the job of this list from that of another.
func (l listedSites) Input() string { return l.list.digest }
