package site

import (
	"context"
	"fmt"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/rules"
)

// A follow is a checked [Follow].
type follow struct {
	selector string
	to       *kind
	filter   filter
	counter  string
}

func (k *kind) compileLinks() {
	p := k.plan
	k.isJSON = k.Capture != "" || isPath(k.Each) || k.Paging != nil && isPath(k.Paging.Cursor) ||
		k.Each == "" && slices.ContainsFunc(k.Fields, func(f Pair) bool { return isPath(f.Value) })
	if k.Detail != nil {
		if k.detail = p.target(k.key.at("detail", "page"), k.Detail.Page); k.detail != nil {
			k.detail.isDetail = true
		}
	}
	for i, spec := range k.Follow {
		key := k.key.at("follow").index(i)
		f := follow{selector: spec.Links, to: k, filter: p.newFilter(key, spec.Allow, spec.Deny)}
		if spec.Page != "" {
			f.to = p.target(key.at("page"), spec.Page)
		}
		p.checkSelector(key.at("links"), f.selector, k.isJSON)
		switch counter := countFollow + " " + f.selector; {
		case f.selector == "":
		case f.to == k && p.file.places != nil:
			f.counter = k.hope(counter, fmt.Sprintf("follow %q matched nowhere", f.selector))
		default:
			f.counter = k.expect(counter, "follow", f.selector, false)
		}
		k.follows = append(k.follows, f)
	}
}

// links returns those that a page has for f.
func (f follow) links(res *spider.Response) iter.Seq[string] {
	return func(yield func(string) bool) {
		selectors := []string{f.selector}
		if f.selector == "" && res.IsHTML() {
			selectors = []string{"", rules.Frames}
		} else if f.selector == "" || isPath(f.selector) && !looksLikeJSON(res) {
			return
		}
		for _, selector := range selectors {
			for link := range res.Links(selector) {
				if !yield(link) {
					return
				}
			}
		}
	}
}

// follow asks for a page's links, but not for those in files, and reports whether it has any.
func (k *kind) follow(
	ctx context.Context, res *spider.Response, under string, files map[string]bool, out *spider.Out[Item],
) (linked bool) {
	p := k.plan
	for _, f := range k.follows {
		matched, next := false, f.to.callback(visit{Under: under})
		for link := range f.links(res) {
			switch matched = true; {
			case !f.filter.keeps(link): // it may be for another rule
			case !p.filter.keeps(link):
				spider.Count(ctx, CountTurnedAway)
			case !p.isUnder(link, under):
				spider.Count(ctx, countOutside)
			case files[link] && (!p.pages.Matches(link) || p.IsFile != nil && p.IsFile(ctx, link)):
			case p.file.Sitemap && f.to == p.kinds[0] && mayBeSitemap(link):
				askHead(link, out)
			default:
				out.Request(f.to.request(link, f.selector != ""), next)
			}
		}
		if linked = linked || matched; matched && f.counter != "" {
			spider.Count(ctx, f.counter)
		}
	}
	return linked
}

// A filter keeps the links that match one of allow, if there is any, and none of deny.
type filter struct{ allow, deny []*regexp.Regexp }

func (p *plan) newFilter(key keyPath, allow, deny []string) (f filter) {
	for i, pattern := range allow {
		f.allow = append(f.allow, p.pattern(key.at("allow").index(i), pattern))
	}
	for i, pattern := range deny {
		f.deny = append(f.deny, p.pattern(key.at("deny").index(i), pattern))
	}
	return f
}

func (f filter) keeps(link string) bool {
	matches := func(pattern *regexp.Regexp) bool { return weburl.Matches(pattern, link) }
	return (len(f.allow) == 0 || slices.ContainsFunc(f.allow, matches)) && !slices.ContainsFunc(f.deny, matches)
}

// isUnder reports whether NoParent lets a link pass. Folder is that of the page where its start URL ended up, if known.
func (p *plan) isUnder(link, folder string) bool {
	if !p.file.NoParent || folder == "" && p.folders == nil {
		return true
	}
	place := placeOf(link) + "/" // a folder's own page is often linked without its slash
	has := func(folder string) bool { return folder != "" && strings.HasPrefix(place, folder) }
	return has(folder) || slices.ContainsFunc(p.folders, has)
}

// placeOf returns a URL's host and path, which stay the same when a site moves to https or to www.
func placeOf(url string) string {
	name, _, _ := strings.Cut(weburl.Split(url).Target, "?")
	return strings.TrimPrefix(weburl.Host(url), "www.") + name
}

func folderOf(url string) string {
	folder, _ := path.Split(placeOf(url))
	return folder
}

// foldersOf takes /docs for a folder. If it turns out to be a page, its links carry the folder above.
func foldersOf(urls []string) (folders []string) {
	for _, typed := range urls {
		if url, err := weburl.Typed(typed); err == nil && extension(url) != "" {
			folders = append(folders, folderOf(url))
		} else if err == nil {
			folders = append(folders, strings.TrimSuffix(placeOf(url), "/")+"/")
		}
	}
	return folders
}
