package markdown

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
)

func (w *writer) link(n *html.Node) {
	if n.PrevSibling != nil && n.PrevSibling.DataAtom == atom.A && !w.inCode { // a style sheet sets them apart
		w.separate(space)
	}
	href := strings.TrimSpace(attr(n, "href"))
	if url := w.target(href); url == "" || w.within == inHeading && href[0] == '#' {
		w.children(n)
	} else {
		w.marked(n, mark{"[", "](" + url + ")"}, w.children)
	}
}

func (w *writer) image(n *html.Node) {
	url := w.target(dom.Source(n))
	isPixel := attr(n, "width") == "1" && attr(n, "height") == "1"
	if url == "" || isPixel || w.inCode || url == w.lastImage && len(w.out) == w.imageEnd { // again, in a <noscript>
		return
	}
	w.begin('!')
	w.out = append(w.out, "!["...)
	w.escape(strings.TrimSpace(attr(n, "alt")))
	w.out = append(w.out, "]("+url+")"...)
	w.lastImage, w.imageEnd = url, len(w.out)
}

var targetEscaper = strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `\`, "%5C",
	"|", "%7C", "`", "%60", `"`, "%22", "\n", "", "\r", "", "\t", "", "\f", "")

var entity = regexp.MustCompile(`&(#?\w+;)`)

// target returns a link as the absolute target of one in Markdown, or "" if it is a script, inline data or invalid.
func (w *writer) target(link string) string {
	if link == "" || w.page == nil {
		return ""
	}
	url, err := w.page.TryResolve(link)
	if err != nil {
		if scheme, _, _ := strings.Cut(strings.ToLower(link), ":"); scheme != "mailto" && scheme != "tel" && scheme != "ftp" {
			return ""
		}
		url = link
	} else if _, fragment, _ := strings.Cut(link, "#"); fragment != "" {
		url += "#" + fragment
	}
	w.linked += len(url)
	if url = targetEscaper.Replace(url); strings.Contains(url, ";") {
		return entity.ReplaceAllString(url, "&amp;$1")
	}
	return url
}

// isPermalink reports whether a link is the sign beside a heading that leads to that heading.
func isPermalink(a *html.Node) bool {
	if href := attr(a, "href"); !strings.Contains(href, "#") || a.FirstChild == nil {
		return false
	}
	if only := a.FirstChild; only == a.LastChild {
		if only.FirstChild != nil && only.FirstChild == only.LastChild {
			only = only.FirstChild
		}
		if slices.Contains([]string{"¶", "#", "§", "🔗", "⚓", "\u200b"}, strings.TrimSpace(only.Data)) {
			return true
		}
	}
	return hasClass(a, "headerlink")
}

// hasClass reports whether the class attribute has one of these within it, in any letter case.
func hasClass(n *html.Node, parts ...string) bool {
	class := strings.ToLower(attr(n, "class"))
	return class != "" && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(class, part) })
}
