package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/engine"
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
	flags.StringVar(&a.list.name, "urls", "", "read start URLs from `FILE`: one a line, or CSV; - is standard input")
	flags.BoolVar(&options.Sitemap, "sitemap", false, "also crawl the pages in the sites' sitemaps")
	flags.BoolVar(&markdown, "markdown", false, "add each page's main text as the field markdown")
	a.downloads.defineOn(flags)

	return a.withSettings(cmd, a.settingsOf(a.all()), func(urls []string) error {
		options.URLs, options.Files, options.IsFile = urls, a.downloads.names(), a.downloads.isFile
		if markdown {
			if options.Markdown = recipe.Markdown; recipe.Markdown == nil {
				return usage(site.ErrNoMarkdown)
			}
		}
		return a.crawlSite(options)
	})
}

func (a *app) crawlSite(options site.Options) error {
	if options.Sitemap && a.config.MaxDepth == engine.None {
		return usage(errors.New("a sitemap's pages are one link from the start, so --depth 0 has none; use --depth 1"))
	}
	if a.list.name != "" {
		options.List = a.list.urls
	}
	s, err := site.New(options)
	if err == nil {
		err = a.downloads.addTo(s, options)
	}
	if err != nil {
		return usage(err)
	}
	defer a.list.close()
	if err := a.list.open(a); err != nil {
		return err
	}
	a.preferBreadthFirst()
	return a.crawl(s)
}

// preferBreadthFirst makes that order the default, as it is for the site spider.
func (a *app) preferBreadthFirst() {
	if a.sources["breadth-first"] == "" {
		a.config.BreadthFirst = true
	}
}
