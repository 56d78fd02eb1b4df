package spider

import (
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
