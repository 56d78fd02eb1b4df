// Package site is the spider that needs no code. It follows the links within some sites, and takes fields from their
// pages by selectors. A spider [File] says how for several kinds of page; the [Options] of "crawl site" are a file with
// one.
package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider"
)

// Options say what to crawl and what to take.
type Options struct {
	URLs []string
	// List, if set, gives further start URLs, which are drawn as they are needed. See [Input].
	List iter.Seq2[string, error]
	// Sitemap adds the pages in the sitemaps of the start URLs' sites. A start URL may then be a sitemap itself.
	Sitemap bool

	// Fields are NAME=SELECTOR for the first match, or NAME[]=SELECTOR for all; NAME:TYPE reads it as a type of package
	// extract. With none, an item has the page's status and title. Each item has its page's url.
	Fields []string
	// Each, if set, gives an item for each match, with the fields looked up inside it.
	Each string
	// Items, Auto and Main are those of a [Page], and Locale is that of a [File].
	Items, Auto, Main, Locale string
	// Files and IsFile are those of an [Input].
	Files  []string
	IsFile func(ctx context.Context, url string) bool
	// Markdown, if set, gives each item's markdown field.
	Markdown MarkdownFunc

	// A link is followed if it matches one of Allow, or there is none, and none of Deny. They are regular
	// expressions, tried on the absolute URL without its fragment. A ^ also matches at the start of its path.
	Allow, Deny []string
	// Follow, if set, are selectors for the only links to follow.
	Follow []string
	// NoParent follows only the links under a start URL's folder.
	NoParent bool
}

// A MarkdownFunc returns a page's main text as Markdown, as article.Markdown does.
type MarkdownFunc func(res *spider.Response) (string, error)

// New checks the options and returns the spider.
func New(options Options) (*spider.Spider[Item], error) {
	f, err := options.File()
	if err != nil {
		return nil, err
	}
	in := Input{URLs: options.URLs, List: options.List, Files: options.Files, IsFile: options.IsFile}
	return Recipe{Markdown: options.Markdown}.Spider(f, in)
}

// File returns the spider file that says the same, apart from what is in an [Input] or a [Recipe].
func (o Options) File() (*File, error) {
	page := Page{Items: o.Items, Each: o.Each, Auto: o.Auto, Main: o.Main, Markdown: o.Markdown != nil}
	for _, spec := range o.Fields {
		name, selector, _ := strings.Cut(spec, "=")
		name, selector = strings.TrimSpace(name), strings.TrimSpace(selector)
		// A bracket in the name is the start of a selector such as a[rel=next], given without one.
		if name == "" || selector == "" || strings.Contains(strings.Replace(name, "[]", "", 1), "[") {
			return nil, fmt.Errorf("field %q: write it as NAME=SELECTOR, such as %q", spec, "title=h1")
		}
		page.Fields = append(page.Fields, Pair{name, selector})
	}
	if page.Follow = []Follow{{}}; len(o.Follow) > 0 {
		page.Follow = nil
	}
	for _, selector := range o.Follow {
		page.Follow = append(page.Follow, Follow{Links: selector})
	}
	return &File{
		Start: o.URLs, Sitemap: o.Sitemap, Allow: o.Allow, Deny: o.Deny, NoParent: o.NoParent, Locale: o.Locale,
		Pages: []Page{page},
	}, nil
}

// An Input is what one crawl adds to a spider file.
type Input struct {
	// URLs and List take the place of the file's start URLs. An item of a page in List has that entry as its field
	// "input", and an entry that gives nothing gets an item with the field "error". See [ReadCells].
	URLs []string
	List iter.Seq2[string, error]
	// ListOnly says that the crawl follows no link. Entries of List that lead to one page then each get its items.
	ListOnly bool

	// Files names the fields whose URLs a pipeline stage downloads. A link among them that has the extension of a file,
	// such as .pdf, is not also tried as a page.
	Files []string
	// IsFile, if set, says whether another link in those fields, with no such extension, has turned out to be a file.
	// It may wait for the stage's download.
	IsFile func(ctx context.Context, url string) bool
}

// Spider checks a file and returns its spider.
func (r Recipe) Spider(f *File, in Input) (*spider.Spider[Item], error) {
	p, err := r.compile(f, in)
	if err != nil {
		return nil, err
	}
	if len(p.start) == 0 && in.List == nil {
		return nil, errors.New("no start URL; give at least one")
	}
	// Every callback is listed even when unused, so that a job's stored requests always have theirs.
	reader, err := p.sitemapReader()
	if err != nil {
		return nil, err
	}
	s := spider.New(cmp.Or(f.Name, r.Name()), page{Plan: p}, reader, probe{Plan: p}, visit{Plan: p})
	s.StartAt(p.start...).Within(f.Domains...).HasFields(p.fieldNames()...)
	s.StartBy(func(url string, out *spider.Out[Item]) { p.begin(url, visit{}, false, out, map[string]bool{}) })
	if in.List != nil {
		s.StartWith(p.beginList)
	}
	if len(p.start) == 0 && !f.Sitemap {
		s.Expect(checkInputs)
	}
	if p.roams() {
		s.AvoidTraps()
	}
	if slices.ContainsFunc(p.kinds, func(k *kind) bool { return k.expected != nil }) {
		s.Expect(p.check)
	}
	if in.List != nil { // last, since the others can name the cause
		s.Expect(checkRows)
	}
	if f.Login != nil {
		return s, addLogin(s, f, p.start)
	}
	return s, nil
}
