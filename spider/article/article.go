// Package article gives the main text of a page as Markdown, without its menus, side bars and footers, and the page's
// title, author, date and language.
package article

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime"
	"time"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/maintext"
	"github.com/trawl/trawl/spider/internal/markdown"
	"github.com/trawl/trawl/spider/internal/page"
)

// An Article is a page's main text, and what the page says about it. What it does not say is empty.
type Article struct {
	URL       string    `json:"url"`
	Title     string    `json:"title"`
	Byline    string    `json:"byline"`             // the authors' names, joined by commas
	Published time.Time `json:"published,omitzero"` // in the page's own zone, or else in UTC
	Language  string    `json:"language"`
	Markdown  string    `json:"markdown"` // with absolute links
}

// ErrNoMain is the error of a selector for the main text that matches nothing on a page.
var ErrNoMain = errors.New("no match on the page")

// Read finds the main text of an HTML page. A page that has none gives all its text. The response's tree is not
// changed.
func Read(res *spider.Response) (Article, error) { return ReadMain(res, "") }

// ReadMain is [Read] with the text of all the matches of a selector, whole. The empty selector finds the text as Read
// does. With [ErrNoMain], the other fields are filled.
func ReadMain(res *spider.Response, selector string) (a Article, err error) {
	whole, blocks, release := segment(res)
	defer release()
	var text string
	if selector == "" {
		text, err = writeFound(whole, blocks)
	} else {
		text, err = writeMatches(whole, selector)
	}
	a = describe(spider.Selection(whole), blocks)
	a.URL, a.Markdown = res.URL, text
	return a, err
}

// Markdown returns only the text of [Read].
func Markdown(res *spider.Response) (string, error) {
	whole, blocks, release := segment(res)
	defer release()
	return writeFound(whole, blocks)
}

// The memory in bytes that finding and writing the text may need.
const perNode, perByte = 250, 4

// segment cuts a page into blocks, once the crawl has the memory for them and their Markdown.
func segment(res *spider.Response) (whole page.Selection, blocks *maintext.Page, release func()) {
	whole = page.Selection(res.Root())
	size := int64(perByte * len(res.Body))
	for range whole.Node().Descendants() {
		size += perNode
	}
	release = whole.Page().Reserve(size)
	whole = maintext.Settle(whole)
	return whole, maintext.Segment(whole.Node(), whole.Page().Watch()), release
}

func writeFound(whole page.Selection, blocks *maintext.Page) (string, error) {
	text, err := markdown.Write(whole.Page(), blocks.Headline(), []*html.Node{whole.Node()}, blocks.Boilerplate())
	if text != "" || err != nil {
		return text, err
	}
	return markdown.Of(whole)
}

func writeMatches(whole page.Selection, selector string) (string, error) {
	var parts []*html.Node
	for match := range spider.Selection(whole).Find(selector) {
		if n := markdown.Tree(page.Selection(match)); len(parts) == 0 || !dom.Contains(parts[len(parts)-1], n) {
			parts = append(parts, n)
		}
	}
	if parts == nil {
		return "", fmt.Errorf("main %q: %w", selector, ErrNoMain)
	}
	return markdown.Write(whole.Page(), nil, parts, nil)
}

// A PDFFunc reads a PDF as [Read] does a page. It is handed in, so that only a program that wants the package pdf
// links it.
type PDFFunc func(ctx context.Context, res *spider.Response) (Article, error)

// IsPDF reports whether a response is a PDF, by its first bytes or else by its Content-Type.
func IsPDF(res *spider.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type")) // a bad parameter still gives the type
	return bytes.HasPrefix(res.Body, []byte("%PDF-")) || mediaType == "application/pdf"
}
