package spider

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
	xmlEncoding    = regexp.MustCompile(`encoding\s*=\s*["']([^"']*)`)
)

// declaredEncoding returns the label in a body's XML declaration, or "".
func declaredEncoding(body []byte) string {
	if match := xmlEncoding.FindSubmatch(xmlDeclaration.Find(body[:min(len(body), 1024)])); match != nil {
		return string(match[1])
	}
	return ""
}

// parseXML builds the same kind of tree as [parseHTML], so that every selector works on both. CSS needs names in
// lower case; the Namespace of an element or attribute keeps its name as written.
//
// It forgives what feeds commonly get wrong: a bare &, HTML's entities, control characters and unclosed elements.
func parseXML(source []byte) (*html.Node, error) {
	// The source is decoded already, and the library would refuse another encoding or version.
	source = source[len(xmlDeclaration.Find(source[:min(len(source), 1024)])):]
	if bytes.ContainsFunc(source, isControl) {
		source = bytes.Join(bytes.FieldsFunc(source, isControl), []byte(" "))
	}
	decoder := xml.NewDecoder(bytes.NewReader(source))
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	b := xmlBuilder{open: []*html.Node{{Type: html.DocumentNode}}}
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			b.flush()
			return b.open[0], nil
		} else if err != nil {
			return nil, err
		}
		b.add(token)
	}
}

func isControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

type xmlBuilder struct {
	open []*html.Node
	text []byte // text and CDATA sections in a row make one node
}

func (b *xmlBuilder) add(token xml.Token) {
	if text, ok := token.(xml.CharData); ok {
		b.text = append(b.text, text...)
		return
	}
	b.flush()
	switch token := token.(type) {
	case xml.StartElement:
		name := writtenName(token.Name)
		n := &html.Node{Type: html.ElementNode, Data: strings.ToLower(name), Namespace: name}
		for _, attr := range token.Attr {
			name := writtenName(attr.Name)
			n.Attr = append(n.Attr, html.Attribute{Key: strings.ToLower(name), Namespace: name, Val: attr.Value})
		}
		b.open = b.open[:min(len(b.open), maxDepth)]
		b.append(n)
		b.open = append(b.open, n)
	case xml.EndElement:
		name := writtenName(token.Name)
		for i := len(b.open) - 1; i > 0; i-- {
			if b.open[i].Namespace == name {
				b.open = b.open[:i]
				break
			}
		}
	case xml.Comment:
		b.append(&html.Node{Type: html.CommentNode, Data: string(token)})
	}
}

func (b *xmlBuilder) append(n *html.Node) { b.open[len(b.open)-1].AppendChild(n) }

func (b *xmlBuilder) flush() {
	if len(b.text) > 0 {
		b.append(&html.Node{Type: html.TextNode, Data: string(b.text)})
		b.text = b.text[:0]
	}
}

func writtenName(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func renderXML(w *strings.Builder, n *html.Node) {
	switch n.Type {
	case html.TextNode:
		w.WriteString(html.EscapeString(n.Data))
	case html.CommentNode:
		w.WriteString("<!--" + n.Data + "-->")
	case html.ElementNode:
		w.WriteString("<" + n.Namespace)
		for _, attr := range n.Attr {
			w.WriteString(" " + attr.Namespace + `="` + html.EscapeString(attr.Val) + `"`)
		}
		w.WriteString(">")
		defer w.WriteString("</" + n.Namespace + ">")
	default:
	}
	for child := range n.ChildNodes() {
		renderXML(w, child)
	}
}
