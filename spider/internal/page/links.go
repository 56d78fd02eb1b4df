package page

import (
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/dom"
)

// Links yields the URLs that the selector's matches lead to.
func (s *Selector) Links(from Selection, yield func(string) bool) {
	set := LinkSet{}
	s.eachLinking(from, func(match Selection) bool { return set.AddFrom(match, yield) })
}

// AddFrom yields the URLs that a match leads to and that are new to the set. It reports whether to go on.
func (set LinkSet) AddFrom(match Selection, yield func(string) bool) bool {
	watch := match.page.Watch()
	for href := range match.hrefs {
		watch.Check()
		if url, isNew := set.add(match.page, href); isNew && !yield(url) {
			return false
		}
	}
	return true
}

func (s Selection) hrefs(yield func(string) bool) {
	root := s.Peek()
	if root == nil || root.Type == html.TextNode {
		if link := s.String(); link != "" {
			yield(link)
		}
		return
	}
	href, ok := dom.Attr(root, "href")
	if !ok && !dom.IsLink(root) {
		href = dom.Source(root)
		ok = href != ""
	}
	if !ok && s.page.isXML(root) && root.FirstChild != nil && root.FirstChild.Type == html.TextNode {
		href = strings.TrimSpace(root.FirstChild.Data) // as in a feed's <link> or a sitemap's <loc>
		ok = href != "" && root.FirstChild == root.LastChild
	}
	if ok {
		yield(href)
	}
	if ok || dom.IsLink(root) {
		return
	}
	for n := root; n != nil; n = dom.Following(n, root) {
		if dom.IsLink(n) {
			if href, ok := dom.Attr(n, "href"); ok && !yield(href) {
				return
			}
		}
	}
}

// A LinkSet holds the hrefs that were seen, and with true the URLs that were given.
type LinkSet map[string]bool

// add resolves an href, unless it has been seen: pages repeat their links, often with only the fragment changed.
func (set LinkSet) add(p *Page, href string) (url string, isNew bool) {
	if hash := strings.IndexByte(href, '#'); hash >= 0 {
		href = href[:hash+1] // the # stays, or a space before it would be trimmed
	}
	if _, seen := set[href]; seen {
		return "", false
	}
	set[href] = false
	url, err := p.Resolve(href)
	if err != nil || set[url] {
		return "", false
	}
	set[url] = true
	return url, true
}
