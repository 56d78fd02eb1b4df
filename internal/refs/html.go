package refs

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
)

// maxText is how many bytes of a link's text are kept.
const maxText = 120

// An htmlReader reads a page tag by tag.
type htmlReader struct {
	Document
	scanner
	baseHref string
	link     int // 1 + the index of the link whose text is being read, or 0
	text     []byte
}

// HTML reads the page at url, whose source was decoded from encoding.
func HTML(url, source, encoding string) *Document {
	r := &htmlReader{Document: Document{base: url, encoding: encoding}, scanner: scanner{rest: source}}
	for r.rest != "" {
		if text := r.next(); r.link > 0 && len(r.text) < maxText {
			if len(r.text) == 0 {
				text = text[skipSpaces(text, 0):]
			}
			r.text = append(r.text, text...)
		}
		if r.name != "" && !r.isEnd {
			r.startTag()
		} else if r.name == "a" {
			r.endLink()
		}
	}
	r.endLink()
	if base, err := r.Resolve(r.baseHref); err == nil {
		r.base = base
	}
	return &r.Document
}

func (r *htmlReader) endLink() {
	if r.link > 0 {
		ref := &r.Refs[r.link-1]
		ref.Text = cmp.Or(label(html.UnescapeString(string(r.text))), ref.Text)
	}
	r.link, r.text = 0, r.text[:0]
}

func label(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxText)], "")
	if strings.ContainsAny(text, "\t\n\f\r") || strings.Contains(text, "  ") {
		return strings.Join(strings.Fields(text), " ")
	}
	return strings.TrimSpace(text)
}

func (r *htmlReader) startTag() {
	if len(r.attributes) > 0 {
		r.addAnchor(r.get("id"))
		r.addCSS(r.get("style"))
	}
	switch r.name {
	case "a":
		r.endLink()
		r.addAnchor(r.get("name"))
		before := len(r.Refs)
		if r.add(Link, cmp.Or(r.get("href"), r.get("xlink:href")), ""); len(r.Refs) > before {
			r.link = len(r.Refs)
		}
	case "area":
		r.add(Link, r.get("href"), label(r.get("alt")))
	case "base":
		r.baseHref = cmp.Or(r.baseHref, r.get("href"))
	case "link":
		r.addRelation()
	case "img":
		r.addImage(Asset)
	case "source": // Its src is a film's, and its srcset a picture's.
		r.addImage(Link)
	case "script":
		r.add(Asset, r.get("src"), "")
	case "input":
		if strings.EqualFold(r.get("type"), "image") {
			r.addImage(Asset)
		}
	case "image", "use": // of SVG
		if href := cmp.Or(r.get("href"), r.get("xlink:href")); !strings.HasPrefix(href, "#") {
			r.add(Asset, href, "")
		}
	case "body", "table", "td", "th":
		r.add(Asset, r.get("background"), "")
	case "iframe", "frame", "embed", "audio", "video", "track":
		r.add(Link, r.get("src"), "")
		r.add(Asset, r.get("poster"), "")
	case "object":
		if strings.HasPrefix(r.get("type"), "image/") {
			r.add(Asset, r.get("data"), "")
		} else {
			r.add(Link, r.get("data"), "")
		}
	}
	switch r.name {
	case "script", "style", "title", "textarea", "iframe", "xmp", "noembed", "noframes":
		if r.isClosing { // as in XHTML and SVG
			return
		} else if text := r.rawText(); r.name == "style" {
			r.addCSS(text)
		}
	}
}

func (r *htmlReader) addAnchor(name string) {
	if name != "" {
		r.Anchors = append(r.Anchors, name)
	}
}

func (r *htmlReader) addRelation() {
	kind, relations := Link, strings.Fields(strings.ToLower(r.get("rel")))
	if len(relations) == 0 { // To the standard it is no link then.
		return
	}
	for _, relation := range relations {
		switch relation {
		case "preconnect", "dns-prefetch": // These name a server, and no file on it.
			return
		case "stylesheet":
			kind = Style
		case "icon", "apple-touch-icon", "mask-icon", "manifest", "modulepreload", "preload":
			kind = max(kind, Asset)
		}
	}
	if kind == Asset && r.get("as") == "style" {
		kind = Style
	}
	r.add(kind, r.get("href"), "")
}

func (r *htmlReader) addImage(srcKind Kind) {
	alt := label(r.get("alt"))
	if r.link > 0 && r.Refs[r.link-1].Text == "" {
		r.Refs[r.link-1].Text = alt
	}
	r.add(srcKind, r.get("src"), alt)
	r.addSrcset(Asset, r.get("srcset"), alt)
	if r.addSrcset(Lazy, r.get("data-srcset"), alt); srcKind == Asset {
		r.add(Lazy, r.get("data-src"), alt)
	}
}

// addSrcset reads URLs, which may have commas inside them, and skips their descriptors.
func (r *htmlReader) addSrcset(kind Kind, set, alt string) {
	for set = strings.TrimLeft(set, spaces+","); set != ""; set = strings.TrimLeft(set, spaces+",") {
		url := set
		if end := strings.IndexAny(set, spaces); end >= 0 {
			url = set[:end]
		}
		r.add(kind, strings.TrimRight(url, ","), alt)
		if set = set[len(url):]; !strings.HasSuffix(url, ",") {
			_, set, _ = strings.Cut(set, ",")
		}
	}
}
