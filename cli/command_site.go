package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/site"
)

// Markdown gives --markdown another converter than article.Markdown.
func Markdown(convert site.MarkdownFunc) Option { return Spiders(site.Recipe{Markdown: convert}) }

// PDF lets --markdown read linked PDFs too. Pass pdf.New().Read.
func PDF(read article.PDFFunc) Option { return func(a *app) { a.site.pdf = read } }

// siteRecipe returns the site spider, and makes sure that it is among the spiders.
func (a *app) siteRecipe() site.Recipe {
	for i, listed := range a.spiders {
		if recipe, ok := listed.(site.Recipe); ok {
			if recipe.PDF == nil {
				recipe.PDF = a.site.pdf
			}
			a.spiders[i] = recipe
			return recipe
		}
	}
	a.spiders = append(a.spiders, site.Recipe{})
	return a.siteRecipe()
}

// siteTopic is what "crawl site" follows and takes. Only the crawl command has it.
type siteTopic struct {
	options  site.Options
	markdown bool
	pdf      article.PDFFunc

	inUse  bool // the command is "site", or "run" with a spider file
	file   *site.File
	starts int      // how many start URLs it has
	shape  []string // what else than the settings decides its pages and items
}

func (t *siteTopic) define(a *app, flags *pflag.FlagSet) {
	o := &t.options
	flags.StringArrayVar(&o.Fields, "field", nil, "take the first match as a field: `NAME=SELECTOR`; NAME[]= takes all,\n"+
		"and NAME:TYPE= reads a number, price, date, url, bool, html or markdown")
	flags.StringVar(&o.Locale, "locale", "", "read ambiguous numbers and dates as in `LOCALE`, such as de or en-GB")
	flags.StringVar(&o.Each, "each", "", "give an item for each match of `SELECTOR`, with the fields inside it")
	flags.StringVar(&o.Auto, "auto", "", "give the fields of a `KIND` of page with no selectors: product or article")
	flags.StringVar(&o.Items, "items", "", "give items only for the pages whose URL matches `REGEXP`")
	flags.StringArrayVar(&o.Follow, "follow", nil, "follow only the links in the matches of `SELECTOR`")
	flags.BoolVar(&o.NoParent, "no-parent", false, "follow only the links under a start URL's folder")
	flags.StringArrayVar(&o.Allow, "allow", nil, "follow only the links that match `REGEXP`")
	flags.StringArrayVar(&o.Deny, "deny", nil, "follow no link that matches `REGEXP`")
	flags.BoolVar(&o.Sitemap, "sitemap", false, "also crawl the pages in the sites' sitemaps")
	flags.BoolVar(&t.markdown, "markdown", false, "add each page's main text as the field markdown")
	flags.StringVar(&o.Main, "main", "", "with --markdown, take the text from the matches of `SELECTOR`")
	a.downloads.defineOn(flags)
}

func (t *siteTopic) apply(a *app, p *plan) error {
	t.inUse = true
	if a.sources["download-dir"] == fromFlag && len(a.downloads.fields) == 0 {
		return usage(errors.New("--download-dir is for downloaded files; add --download FIELD"))
	}
	p.summary = append(p.summary, func(stats engine.Stats) []string {
		if n := stats.PrivateCounts[site.CountShells]; n > 0 && p.config.Render.All == nil && !stats.NothingToDo {
			return []string{summaryLine("hint", quantity(n, "page")+" had a script and next to no text; try --render")}
		}
		return nil
	}, t.turnedAway, t.warnings)
	return nil
}

// turnedAway explains a crawl that --allow or --deny has kept at its start.
func (t *siteTopic) turnedAway(stats engine.Stats) []string {
	n := stats.Counts[site.CountTurnedAway]
	if n == 0 || stats.NothingToDo || stats.Parsed+stats.Failed.Total()+stats.Pending > int64(t.starts) {
		return nil
	}
	return []string{summaryLine("hint", "no link was followed, and --allow or --deny turned away "+quantity(n, "link")+
		"; the pages on the way to those you want must pass too")}
}

func (t *siteTopic) warnings(stats engine.Stats) (lines []string) {
	if stats.Reason != engine.Finished || stats.NothingToDo || stats.Parsed == 0 || stats.Skipped["depth"] > 0 {
		return nil
	}
	for _, warning := range t.file.Warnings(stats.PrivateCounts) {
		lines = append(lines, summaryLine("warning", warning+"; is the listing that short?"))
	}
	return lines
}

// takeArguments makes -a NAME=VALUE the same as --NAME VALUE, for the arguments that the spider site lists.
func (t *siteTopic) takeArguments(a *app) error {
	params := a.siteRecipe().Params()
	for _, pair := range a.arguments.pairs {
		name, text, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		if !ok || !slices.ContainsFunc(params, func(p spider.Param) bool { return p.Name == name }) {
			return fmt.Errorf("site has no argument %q; give KEY=VALUE, with a key of %s list --help", pair, a.name)
		}
		if name == "url" {
			t.options.URLs = append(t.options.URLs, text)
			continue
		}
		value := a.settings.Lookup(name).Value
		if _, repeatable := value.(pflag.SliceValue); !repeatable && a.sources[name] != "" {
			return fmt.Errorf("argument %s is given twice; give it once", name)
		}
		if a.sources[name] = "argument"; value.Set(text) != nil {
			return fmt.Errorf("argument %s: %q is not valid: give true or false", name, text)
		}
	}
	a.arguments.pairs = nil
	return nil
}

func (a *app) siteCommand() *cobra.Command {
	a.siteRecipe()
	cmd := &cobra.Command{
		Use:   "site URL...",
		Short: "Crawl sites with no code",
		Long: "Follow the links within the start URLs' hosts, and give an item for each HTML page: its url,\n" +
			"status and title, or the fields that you name.",
		Example: `  crawl site example.com -o pages.csv
  crawl site shop.example --each .product --field name=h2 --field price:number=.price --field link:url=a -O products.jsonl
  crawl site docs.example --sitemap --markdown -O docs.jsonl
  crawl site --urls list.csv --depth 0`,
	}
	a.list.defineOn(cmd.Flags())
	return a.withSettings(cmd, a.crawlSettings(a.names[&a.site]...), func(urls []string) error {
		a.site.options.URLs = urls
		if err := a.site.takeArguments(a); err != nil {
			return usage(err)
		}
		f, err := a.site.options.File()
		if err != nil {
			return usage(err)
		}
		f.Pages[0].Markdown = a.site.markdown
		return a.crawlSite(f, f.Start)
	})
}

// crawlSite runs a spider file, or what the flags have made of one. The URLs and --urls take the place of its start.
func (a *app) crawlSite(f *site.File, urls []string) error {
	in := site.Input{
		URLs: urls, ListOnly: a.config.MaxDepth == engine.None, Files: a.downloads.names(), IsFile: a.downloads.isFile,
	}
	if f.Sitemap && in.ListOnly {
		return usage(errors.New("a sitemap's pages are one link from the start, so --depth 0 has none; use --depth 1"))
	}
	if a.list.name != "" {
		in.List = a.list.read(site.ReadCells)
	}
	a.site.file, a.site.starts, a.output.types = f, cmp.Or(len(urls), len(f.Start)), f.FieldTypes()
	s, err := a.siteRecipe().Spider(f, in)
	if err == nil {
		err = a.downloads.addTo(s, f)
	}
	if err != nil {
		return usage(err)
	}
	defer a.list.close()
	if err := a.list.open(a); err != nil {
		return err
	}
	a.preferBreadthFirst()
	err = a.crawl(s, &a.site)
	if errors.Is(err, site.ErrNoMatch) && len(a.output.replace) > 0 && !a.state.changes {
		return errors.Join(err, exitError{errors.New("-O has replaced no earlier output"), exitLost})
	}
	return err
}

// preferBreadthFirst makes that order the default, as it is for the site spider.
func (a *app) preferBreadthFirst() {
	if a.sources["breadth-first"] == "" {
		a.config.BreadthFirst = true
	}
}
