package spider

import (
	"fmt"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"
)

// A page is the body of a response and all that has been worked out from it, each part when first needed.
type page struct {
	url         string
	contentType string
	body        []byte
	format      format
	tools       *toolkit

	text    []byte // the body in UTF-8
	charset string // empty until text is set
	root    *html.Node
	doc     *goquery.Document
	base    string
}

// toolkit returns the crawl's toolkit or, outside a crawl, one for this page alone.
func (p *page) toolkit() *toolkit {
	if p.tools == nil {
		p.tools = newToolkit()
	}
	return p.tools
}

func (p *page) source() []byte {
	if p.charset == "" {
		p.text, p.charset = decode(p.body, p.contentType)
	}
	return p.text
}

func (p *page) tree() *html.Node {
	if p.root == nil {
		parsers := p.toolkit().parsers
		parsers <- struct{}{}
		defer func() { <-parsers }()
		root, err := parseHTML(p.source())
		if err != nil {
			raise(fmt.Errorf("parse the page: %w", err))
		}
		p.root = root
	}
	return p.root
}
