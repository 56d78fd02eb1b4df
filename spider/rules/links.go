package rules

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/records"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// Links chooses among a page's links. The zero value takes every a and area element that does not lead to a file.
type Links struct {
	// Allow and Deny are regular expressions, looked for in the absolute URL without its fragment.
	Allow, Deny string
	// Domains and DenyDomains include their subdomains.
	Domains, DenyDomains []string
	// In is a selector for the links, or for the regions of the page that hold them.
	In string
	// Text is a regular expression, looked for in a link's text.
	Text string
	// Extensions, such as "pdf", takes only the links to such files; "*" takes files and pages alike. Without it, links
	// to images, sound, video, archives, programs and office documents are left out.
	Extensions []string
	// SkipNofollow leaves out the links with rel=nofollow, and all those of a page whose robots meta element or
	// X-Robots-Tag says nofollow.
	SkipNofollow bool
}

const fileExtensions = " 3gp 7z aac ai aiff apk asf avi avif bin bmp bz2 css deb dmg doc docx eot eps epub exe flac " +
	"flv gif gz heic ico iso jar jpeg jpg m4a m4v mid mkv mov mp3 mp4 mpeg mpg msi odg odp ods odt ogg opus otf pdf " +
	"png pps ppt pptx ps psd rar rpm svg swf tar tgz tif tiff ttf wav webm webp wma wmv woff woff2 xls xlsx xz zip zst "

// An Extractor is checked [Links], which any callback can use. It is safe for concurrent use.
type Extractor struct {
	links             Links
	allow, deny, text *regexp.Regexp // nil if not given
	in                *spider.Selector
}

// Compile checks the patterns and the selector.
func (l Links) Compile() (*Extractor, error) {
	var mistakes []error
	compile := func(field, pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", field, err))
		}
		return compiled
	}
	e := &Extractor{links: l}
	e.allow, e.deny, e.text = compile("Allow", l.Allow), compile("Deny", l.Deny), compile("Text", l.Text)
	e.links.Domains, e.links.DenyDomains = each(l.Domains, weburl.TypedHost), each(l.DenyDomains, weburl.TypedHost)
	e.links.Extensions = each(l.Extensions, func(extension string) string {
		return cmp.Or(strings.ToLower(strings.TrimLeft(extension, "*. ")), "*")
	})
	var err error
	e.in, err = spider.Compile(l.In)
	return e, errors.Join(append(mistakes, err)...)
}

func each(texts []string, change func(string) string) (changed []string) {
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

// Matches reports whether an absolute URL passes the patterns, domains and extensions.
func (e *Extractor) Matches(url string) bool {
	return (e.allow == nil || e.allow.MatchString(url)) && (e.deny == nil || !e.deny.MatchString(url)) &&
		(len(e.links.Domains) == 0 || isUnder(url, e.links.Domains)) && !isUnder(url, e.links.DenyDomains) &&
		e.wantsFile(url)
}

func isUnder(url string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool {
		return weburl.Host(url) == domain || strings.HasSuffix("."+weburl.Hostname(url), "."+domain)
	})
}

func (e *Extractor) wantsFile(url string) bool {
	name, _, _ := strings.Cut(strings.ToLower(weburl.Split(url).Target), "?")
	if len(e.links.Extensions) == 0 {
		return !strings.Contains(fileExtensions, " "+strings.TrimPrefix(path.Ext(name), ".")+" ")
	}
	return slices.ContainsFunc(e.links.Extensions, func(extension string) bool {
		return extension == "*" || strings.HasSuffix(name, "."+extension)
	})
}

// From returns the chosen links of a page as absolute URLs, each once.
func (e *Extractor) From(res *spider.Response) iter.Seq[string] {
	return func(yield func(string) bool) {
		links := res.Links(e.links.In) // which may need no tree
		if e.text != nil || e.links.SkipNofollow {
			links = e.elements(res).Links()
		}
		for link := range links {
			if e.Matches(link) && !yield(link) {
				return
			}
		}
	}
}

// elements returns the links that pass by their text and rel.
func (e *Extractor) elements(res *spider.Response) spider.Matches {
	return func(yield func(spider.Selection) bool) {
		if e.links.SkipNofollow && forbidsFollowing(res) {
			return
		}
		for region := range e.in.In(res.Root()) {
			links := []spider.Selection{region}
			if n := region.Node(); n != nil && records.Attr(n, "href")+records.Attr(n, "src") == "" {
				links = region.CSS("a[href], area[href]").All()
			}
			for _, link := range links {
				shunned := e.links.SkipNofollow && noFollowing.MatchString(link.Attr("", "rel"))
				if !shunned && (e.text == nil || e.text.MatchString(link.String())) && !yield(link) {
					return
				}
			}
		}
	}
}

var (
	noFollowing   = regexp.MustCompile(`(?i)\bnofollow\b|(^|,)\s*none\s*(,|$)`)
	forOneCrawler = regexp.MustCompile(`(?i)^\s*[a-z-]*(bot|spider|crawler)[a-z-]*\s*:`)
)

func forbidsFollowing(res *spider.Response) bool {
	lists := slices.Concat(res.Header.Values("X-Robots-Tag"), res.Texts(`meta[name="robots" i]::attr(content)`))
	return slices.ContainsFunc(lists, func(list string) bool {
		return noFollowing.MatchString(list) && !forOneCrawler.MatchString(list)
	})
}
