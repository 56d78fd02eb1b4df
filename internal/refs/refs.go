// Package refs finds every URL that a page or a style sheet refers to, and the page's anchors. It builds no tree.
package refs

import (
	"strings"

	"github.com/trawl/trawl/internal/weburl"
)

// A Kind is what a reference is for.
type Kind uint8

// The kinds.
const (
	Link  Kind = iota // another document, a frame, a sound or a film
	Asset             // an image, a script or a font
	Style             // a style sheet
	Lazy              // an image that a script may load, by a data- attribute
)

// A Ref is one reference.
type Ref struct {
	Kind Kind
	Href string // as written, but for the escapes of HTML or CSS
	Text string // of a link, or an image's alt
}

// A Document is what a page or a style sheet refers to.
type Document struct {
	Refs    []Ref
	Anchors []string // what a #fragment can name

	base, encoding string
}

// Resolve returns the URL that a browser would ask for, which has no fragment.
func (d *Document) Resolve(href string) (string, error) {
	if _, query, _ := strings.Cut(href, "?"); strings.ContainsFunc(query, func(r rune) bool { return r >= 0x80 }) {
		href = weburl.EncodeQuery(href, d.encoding)
	}
	return weburl.Resolve(d.base, href)
}

// IsCSS reports whether a Content-Type is that of a style sheet.
func IsCSS(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(contentType)), "text/css")
}

const spaces = " \t\n\f\r"

// add passes over an empty reference, for which a browser loads nothing new.
func (d *Document) add(kind Kind, href, text string) {
	if href = strings.Trim(href, spaces); href != "" {
		d.Refs = append(d.Refs, Ref{kind, href, text})
	}
}
