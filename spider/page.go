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

	text       []byte // the body in UTF-8
	textString string
	charset    string
	validJSON  bool

	skimmed  bool
	outlined *outline // nil if the page has none
	base     string

	root    *html.Node
	xmlRoot *html.Node // root, if that is XML
	doc     *goquery.Document
}

// toolkit returns the crawl's toolkit or, outside a crawl, one for this page alone.
func (p *page) toolkit() *toolkit {
	if p.tools == nil {
		p.tools = newToolkit()
	}
	return p.tools
}

func (p *page) source() []byte {
	switch {
	case p.text != nil:
	case isASCII(p.body):
		p.text = p.body
	default:
		p.encoding()
	}
	return p.text
}

func (p *page) encoding() string {
	if p.charset == "" {
		text, name := decode(p.body, p.contentType, p.format)
		if p.charset = name; p.text == nil {
			p.text = text
		}
	}
	return p.charset
}

func (p *page) sourceString() string {
	if p.textString == "" {
		p.textString = string(p.source())
	}
	return p.textString
}

func (p *page) tree() *html.Node {
	if p.root != nil {
		return p.root
	}
	if p.skimmed {
		p.toolkit().skims.wasted()
	}
	if p.format == formatXML || p.format == formatOther && sniff(p.body) == formatXML {
		p.root = p.parse(parseXML, p.source())
		p.xmlRoot = p.root
	} else {
		p.root = p.parse(parseHTML, p.source())
	}
	return p.root
}

// parse builds a tree as soon as a core is free for it.
func (p *page) parse(parser func([]byte) (*html.Node, error), source []byte) *html.Node {
	parsers := p.toolkit().parsers
	parsers <- struct{}{}
	defer func() { <-parsers }()
	root, err := parser(source)
	if err != nil {
		raise(fmt.Errorf("parse the page: %w", err))
	}
	return root
}

// isXMLNode reports whether n comes from [parseXML]. HTML that was found inside the XML does not.
func (p *page) isXMLNode(n *html.Node) bool { return p.xmlRoot != nil && contains(p.xmlRoot, n) }
