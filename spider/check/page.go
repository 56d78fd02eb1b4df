package check

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/trawl/trawl/internal/refs"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A page is what a check needs of an HTML page or a style sheet.
type page struct {
	url      string
	anchors  anchors // nil for a style sheet
	mentions []*mention
}

// A mention is a page's links to one URL.
type mention struct {
	url     string // as written, if it is invalid
	invalid error
	links   []reference // one for each fragment
}

type reference struct{ fragment, text string }

// readPage returns nil for a response of another type.
func readPage(res *spider.Response) *page {
	p := &page{url: weburl.Redact(res.URL)}
	var doc *refs.Document
	switch {
	case len(res.Body) == 0:
		return nil
	case refs.IsCSS(res.Header.Get("Content-Type")):
		doc = refs.CSS(res.URL, res.Source())
	case res.IsHTML():
		doc = refs.HTML(res.URL, res.Source(), res.Encoding())
		p.anchors = anchorsOf(doc.Anchors)
	default:
		return nil
	}
	type place struct {
		mention  *mention
		fragment string
	}
	byHref, byURL, seen := map[string]*mention{}, map[string]*mention{}, make(map[place]bool, len(doc.Refs))
	for _, ref := range doc.Refs {
		href, fragment, _ := strings.Cut(ref.Href, "#")
		m, known := byHref[href]
		if !known {
			m = p.mention(doc, href, byURL)
			byHref[href] = m
		}
		if at := (place{m, fragment}); m != nil && ref.Kind != refs.Lazy && !seen[at] {
			seen[at] = true
			m.links = append(m.links, reference{strings.Clone(fragment), strings.Clone(ref.Text)}) // or they keep the page
		}
	}
	p.mentions = slices.DeleteFunc(p.mentions, func(m *mention) bool { return m.links == nil })
	return p
}

// mention returns nil for a link such as mailto:.
func (p *page) mention(doc *refs.Document, href string, byURL map[string]*mention) *mention {
	url, err := doc.Resolve(href + "#") // or a space before the fragment would be trimmed
	if errors.Is(err, weburl.ErrScheme) {
		return nil
	} else if err != nil {
		url = weburl.HideSecrets(href)
	}
	if byURL[url] == nil {
		byURL[url] = &mention{url: strings.Clone(url), invalid: err}
		p.mentions = append(p.mentions, byURL[url])
	}
	return byURL[url]
}

// anchors are the sorted hashes of a page's anchors, which take far less room than they do.
type anchors []uint64

func anchorsOf(names []string) anchors {
	hashes := make(anchors, len(names))
	for i, name := range names {
		hashes[i] = xxhash.Sum64String(name)
	}
	slices.Sort(hashes)
	return hashes
}

// lack reports whether a browser would find no place for a fragment. One that begins with ! or / is a script's route.
func (a anchors) lack(fragment string) bool {
	fragment, _, _ = strings.Cut(fragment, ":~:") // what follows is a text to look for
	if a == nil || fragment == "" || fragment[0] == '!' || fragment[0] == '/' || a.have(fragment) {
		return false
	}
	decoded, _ := url.PathUnescape(fragment)
	return !a.have(decoded) && !strings.EqualFold(decoded, "top")
}

func (a anchors) have(name string) bool {
	_, found := slices.BinarySearch(a, xxhash.Sum64String(name))
	return found
}
