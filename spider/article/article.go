// Package article gives the main text of a page as Markdown, without its menus, side bars and footers, and the page's
// title, author, date and language.
package article

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	Author    string    `json:"author"`             // several are joined by commas
	Published time.Time `json:"published,omitzero"` // in the page's own zone, or else in UTC
	Language  string    `json:"language"`
	Markdown  string    `json:"markdown"` // with absolute links

	// Deprecated: Byline is the same as Author.
	Byline string `json:"byline"`
}

// ErrNoMain is the error of a selector for the main text that matches nothing on a page.
var ErrNoMain = errors.New("no match on the page")

// Read finds the main text of an HTML page. A page that has none gives all its text. The response's tree is not
// changed.
func Read(res *spider.Response) (Article, error) { return ReadMain(res, "") }

// ReadMain is [Read] with the text of all the matches of a selector, whole. The empty selector finds the text as Read
// does. With [ErrNoMain], the other fields are filled.
func ReadMain(res *spider.Response, selector string) (a Article, err error) {
	whole := settled(res)
	a = describe(whole)
	a.URL, a.Byline = res.URL, a.Author
	a.Markdown, err = write(whole, selector, len(res.Body))
	return a, err
}

// Markdown returns only the text of [Read].
func Markdown(res *spider.Response) (string, error) { return write(settled(res), "", len(res.Body)) }

// workFactor is the memory that finding and writing the text may need for each byte of the page.
const workFactor = 6

func write(whole spider.Selection, selector string, size int) (string, error) {
	root, p := whole.Node(), page.Selection(whole).Page()
	defer p.Reserve(workFactor * int64(size))()
	if selector == "" {
		text, err := markdown.Write(p, []*html.Node{root}, maintext.Boilerplate(root, p.Watch()))
		if text != "" || err != nil {
			return text, err
		}
		return markdown.Of(page.Selection(whole))
	}
	var parts []*html.Node
	for match := range whole.Find(selector) {
		if n := page.Selection(match).First("xpath:.").Node(); len(parts) == 0 || !dom.Contains(parts[len(parts)-1], n) {
			parts = append(parts, n)
		}
	}
	if parts == nil {
		return "", fmt.Errorf("main %q: %w", selector, ErrNoMain)
	}
	return markdown.Write(p, parts, nil)
}

// A PDFFunc reads a PDF as [Read] does a page. It is handed in, so that only a program that wants the package pdf
// links it.
type PDFFunc func(ctx context.Context, res *spider.Response) (Article, error)

// IsPDF reports whether a response is a PDF, by its first bytes or else by its Content-Type.
func IsPDF(res *spider.Response) bool {
	return bytes.HasPrefix(res.Body, []byte("%PDF-")) || res.Header.Get("Content-Type") == "application/pdf"
}
