package site

import (
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
)

// A Recipe is the spider with its options as arguments. None of them names a file, so a service may take them from
// strangers.
type Recipe struct {
	Markdown MarkdownFunc    // if set, it takes the place of article.Markdown
	PDF      article.PDFFunc // if set, a linked PDF gives Markdown too
}

type arguments struct {
	URLs     []string `arg:"url,required" help:"a start URL"`
	Fields   []string `arg:"field" help:"NAME=SELECTOR takes the first match as a field, NAME[]= all, and NAME:TYPE= a type"`
	Each     string   `help:"give an item for each match of this selector, with the fields inside it"`
	Allow    []string `help:"follow only the links that match this regular expression"`
	Deny     []string `help:"follow no link that matches this regular expression"`
	Sitemap  bool     `help:"also crawl the pages in the sites' sitemaps"`
	Markdown bool     `help:"add each page's main text as the field markdown"`
	Main     string   `help:"take the text for markdown from the matches of this selector"`
	Auto     string   `help:"give the fields of a product or an article, with no selectors"`
	Locale   string   `help:"read numbers and dates that leave a doubt as in this locale, such as de or en-GB"`
	Items    string   `help:"give items only for the pages whose URL matches this regular expression"`
	Follow   []string `help:"follow only the links in the matches of this selector"`
	NoParent bool     `arg:"no-parent" help:"follow only the links under a start URL's folder"`
}

// Name returns "site".
func (r Recipe) Name() string { return "site" }

// Params describes the arguments.
func (r Recipe) Params() []spider.Param { return r.typed().Params() }

// Build checks the arguments, for one crawl.
func (r Recipe) Build(args spider.Args) (*spider.Program, error) { return r.typed().Build(args) }

// File returns the spider file that says the same as the arguments.
func (r Recipe) File(args spider.Args) (f *File, err error) {
	_, err = r.typedWith(func(made *File) { f = made }).Build(args)
	return f, err
}

func (r Recipe) typed() spider.Recipe { return r.typedWith(func(*File) {}) }

func (r Recipe) typedWith(see func(*File)) spider.Recipe {
	return spider.WithArgs(r.Name(), func(a arguments) (*spider.Spider[Item], error) {
		f, err := Options{
			URLs: a.URLs, Fields: a.Fields, Each: a.Each, Allow: a.Allow, Deny: a.Deny, Sitemap: a.Sitemap,
			Main: a.Main, Auto: a.Auto, Locale: a.Locale, Items: a.Items, Follow: a.Follow, NoParent: a.NoParent,
		}.File()
		if err != nil {
			return nil, err
		}
		f.Pages[0].Markdown = a.Markdown
		see(f)
		return r.Spider(f, Input{})
	})
}
