// Package article gives the main text of a page as Markdown, without its menus, side bars and footers.
package article

import (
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

// Read finds the article in an HTML page. A page that has none gives all its text. The response's tree is not changed.
func Read(res *spider.Response) (Article, error) {
	page := res.Root().Node()
	parser := readability.NewParser()
	parser.KeepClasses = true // they name the language of a code block
	found, err := parser.ParseAndMutate(clone(page), nil)
	if err != nil {
		return Article{}, fmt.Errorf("find the article: %w", err)
	}
	a := Article{Title: found.Title(), Byline: found.Byline(), Language: found.Language()}
	if found.Node != nil {
		if a.Title != "" && res.Has("h1, h2") && !startsWithHeading(found.Node) { // the library takes the headline out
			headline := &html.Node{Type: html.ElementNode, DataAtom: atom.H1, Data: "h1"}
			headline.AppendChild(&html.Node{Type: html.TextNode, Data: a.Title})
			found.Node.InsertBefore(headline, found.Node.FirstChild)
		}
		a.Markdown, err = toMarkdown(res, found.Node)
	}
	if err == nil && a.Markdown == "" {
		a.Markdown, err = toMarkdown(res, clone(page))
	}
	return a, err
}

// Markdown returns only the text of [Read].
func Markdown(res *spider.Response) (string, error) {
	a, err := Read(res)
	return a.Markdown, err
}

// clone copies a tree for the libraries, which change what they are given.
func clone(n *html.Node) *html.Node {
	c := &html.Node{Type: n.Type, DataAtom: n.DataAtom, Data: n.Data, Attr: slices.Clone(n.Attr)}
	for child := range n.ChildNodes() {
		if child.DataAtom != atom.Template {
			c.AppendChild(clone(child))
		}
	}
	return c
}

func startsWithHeading(root *html.Node) bool {
	for n := range root.Descendants() {
		switch {
		case n.DataAtom == atom.H1, n.DataAtom == atom.H2:
			return true
		case n.Type == html.TextNode && strings.TrimSpace(n.Data) != "":
			return false
		}
	}
	return false
}
