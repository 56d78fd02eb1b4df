// Package article gives the main text of a page as Markdown, without its menus, side bars and footers.
package article

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
)

// An Article is what a browser's reader view shows of a page.
type Article struct {
	Title    string `json:"title"`
	Byline   string `json:"byline"`
	Language string `json:"language"`
	Markdown string `json:"markdown"` // with absolute links
}

// Read finds the article in an HTML page. A page that has none, such as an index, gives its content without the
// menus, or else all its text. The response's tree is not changed.
func Read(res *spider.Response) (Article, error) {
	page := res.Root()
	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of a code block
	found, err := parser.ParseAndMutate(clone(page.Node(), 0), nil)
	if err != nil {
		return Article{}, fmt.Errorf("find the article: %w", err)
	}
	a := Article{Title: found.Title(), Byline: found.Byline(), Language: found.Language()}
	text := content(page)
	if found.Node != nil && isFair(page, found.Node, text) {
		text = found.Node
		restoreHeadline(page, text, a.Title)
	}
	if a.Markdown, err = toMarkdown(res, text); err == nil && a.Markdown == "" {
		a.Markdown, err = toMarkdown(res, clone(page.Node(), 0))
	}
	return a, err
}

// Markdown returns only the text of [Read].
func Markdown(res *spider.Response) (string, error) {
	a, err := Read(res)
	return a.Markdown, err
}

const furniture = `nav, aside, footer, body > header, [role=navigation], [role=banner], [role=contentinfo],
	[role=complementary], [role=search], [hidden], #footer, .footer, #sidebar, .sidebar, #comments, .comments`

// content returns a copy of the page's main part, or else of its body, without what the markup names as furniture.
func content(page spider.Selection) *html.Node {
	root := page
	if mains := page.CSS("main, [role=main]").All(); len(mains) == 1 {
		root = mains[0]
	}
	copied := clone(root.Node(), 0)
	for _, unwanted := range page.At(copied).CSS("head, " + furniture).All() {
		unwanted.Node().Parent.RemoveChild(unwanted.Node())
	}
	return copied
}

// isFair reports whether the library's article may stand for the page's content. The library always picks something:
// the footer of a page of links, or one section of a long manual.
func isFair(page spider.Selection, article, content *html.Node) bool {
	var longest string
	for n := range article.Descendants() {
		if n.Type == html.TextNode && len(strings.TrimSpace(n.Data)) > len(longest) {
			longest = strings.TrimSpace(n.Data)
		}
	}
	all, picked := page.At(content).String(), page.At(article).String()
	if len(all) < len(picked)/4 { // what the markup calls furniture is the page
		return true
	}
	isMarked := page.Has("article, [itemprop=articleBody]")
	return strings.Contains(all, strings.Join(strings.Fields(longest), " ")) && (isMarked || len(picked) >= len(all)/3)
}

// restoreHeadline puts back the heading that the library takes out for repeating the title.
func restoreHeadline(page spider.Selection, article *html.Node, title string) {
	headline, kept := cmp.Or(page.Text("h1"), page.Text("h2")), page.At(article).Text("h1, h2")
	if title != "" && headline != kept && kept != title {
		heading := &html.Node{Type: html.ElementNode, DataAtom: atom.H1, Data: "h1"}
		heading.AppendChild(&html.Node{Type: html.TextNode, Data: title})
		article.InsertBefore(heading, article.FirstChild)
	}
}

// maxIndent bounds how deep lists and quotes nest, as the converter goes over their text again at every level.
const maxIndent = 24

// clone copies a tree for the libraries, which change what they are given.
func clone(n *html.Node, indent int) *html.Node {
	c := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clone(n.Attr)}
	switch n.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol, atom.Li:
		if indent++; indent > maxIndent {
			c.DataAtom, c.Data = atom.Div, "div"
		}
	}
	for child := range n.ChildNodes() {
		if child.DataAtom != atom.Template {
			c.AppendChild(clone(child, indent))
		}
	}
	return c
}
