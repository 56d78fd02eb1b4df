package site

import (
	"errors"

	"github.com/trawl/trawl/spider"
)

// A Recipe is the spider with its options as arguments. None of them names a file, so a service may take them from
// strangers.
type Recipe struct {
	Markdown MarkdownFunc // without it, the markdown argument is refused
}

type arguments struct {
	URLs     []string `arg:"url,required" help:"a start URL"`
	Fields   []string `arg:"field" help:"NAME=SELECTOR takes the first match as a field, and NAME[]=SELECTOR all"`
	Each     string   `help:"give an item for each match of this selector, with the fields inside it"`
	Allow    []string `help:"follow only the links that match this regular expression"`
	Deny     []string `help:"follow no link that matches this regular expression"`
	Sitemap  bool     `help:"also crawl the pages in the sites' sitemaps"`
	Markdown bool     `help:"add each page's main text as the field markdown"`
}

// ErrNoMarkdown is the error of asking for Markdown from a program that has no [MarkdownFunc].
var ErrNoMarkdown = errors.New("this program was built without Markdown; add cli.Markdown(article.Markdown) to it")

// Name returns "site".
func (r Recipe) Name() string { return "site" }

// Params describes the arguments.
func (r Recipe) Params() []spider.Param { return r.typed().Params() }

// Build checks the arguments, for one crawl.
func (r Recipe) Build(args spider.Args) (*spider.Program, error) { return r.typed().Build(args) }

func (r Recipe) typed() spider.Recipe {
	return spider.WithArgs(r.Name(), func(a arguments) (*spider.Spider[Item], error) {
		options := Options{
			URLs: a.URLs, Fields: a.Fields, Each: a.Each, Allow: a.Allow, Deny: a.Deny, Sitemap: a.Sitemap,
		}
		if a.Markdown {
			if options.Markdown = r.Markdown; r.Markdown == nil {
				return nil, ErrNoMarkdown
			}
		}
		return New(options)
	})
}
