package site

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/rules"
)

// A plan is a checked file, ready to run.
type plan struct {
	Recipe
	Input
	file    *File
	start   []string
	kinds   []*kind
	filter  filter
	folders []string         // of the start URLs, for NoParent
	pages   *rules.Extractor // tells a page's URL from a file's

	mistake error // the first in the file
}

// A kind is a checked [Page].
type kind struct {
	*Page
	plan   *plan
	key    keyPath
	prefix string // of its counters and messages

	readCounter string // unless it is the only kind

	items    *regexp.Regexp
	fields   []*field
	summary  bool // its item has the page's status and title
	isJSON   bool // its selectors are paths
	template spider.Request

	detail   *kind
	isDetail bool
	follows  []follow

	expected, hoped                                                      []expectation
	itemsCounter, eachCounter, mainCounter, detailCounter, pagingCounter string
}

func (r Recipe) compile(f *File, in Input) (*plan, error) {
	p := &plan{Recipe: r, Input: in, file: f, start: in.URLs}
	if len(in.URLs) == 0 && in.List == nil {
		p.start = f.Start
	}
	if p.checkTop(); p.mistake != nil {
		return nil, p.mistake
	}
	p.filter = p.newFilter("", f.Allow, f.Deny)
	p.folders = foldersOf(p.start)
	p.pages, _ = rules.Links{}.Compile() // it has no pattern that could be wrong
	for i := range f.Pages {
		k := &kind{Page: &f.Pages[i], plan: p, key: at("page").index(i)}
		if len(f.Pages) > 1 {
			k.prefix = k.Name + ": "
			k.readCounter = k.counter(countRead)
		}
		if i > 0 && k.Name == "" || p.named(k.Name) != nil {
			p.refuse(k.key.at("name"), errors.New("give this kind of page a name of its own"))
		}
		p.kinds = append(p.kinds, k)
	}
	for _, k := range p.kinds {
		k.compileLinks()
	}
	bare := !slices.ContainsFunc(p.kinds, (*kind).givesItems)
	for _, k := range p.kinds {
		k.summary = k.Fields == nil && k.Auto == "" && !k.isDetail && (bare || k.wantsMarkdown())
		k.compileItems()
		k.compileRequest()
		k.checkDetail()
		k.checkPaging()
	}
	p.checkWays()
	p.checkLogin()
	return p, p.mistake
}

// refuse records a mistake, unless err is nil.
func (p *plan) refuse(key keyPath, err error) { p.mistake = cmp.Or(p.mistake, p.file.fault(key, err)) }

func (p *plan) checkTop() {
	f := p.file
	if len(f.Pages) == 0 {
		p.refuse(at("page"), errors.New("the file has no [[page]]; add one that says what to take"))
	}
	fields := 0
	for _, page := range f.Pages {
		fields += len(page.Fields)
	}
	if f.places != nil && (len(f.Pages) > 100 || fields > 1000) {
		p.refuse(at("page"), errors.New("a file has at most 100 kinds of page, and 1,000 fields"))
	}
	if strings.ContainsAny(f.Name, "/\\\n") {
		p.refuse(at("name"), errors.New("give a name that a file could have"))
	}
	for i, url := range f.Start {
		if _, err := weburl.Typed(url); err != nil && f.places != nil {
			p.refuse(at("start").index(i), fmt.Errorf("%q: %w", weburl.Redact(url), err))
		} else if strings.Contains(url, "{page}") {
			p.refuse(at("start").index(i), errors.New("give the first page itself, and paging in its [[page]]"))
		}
	}
	for i, domain := range f.Domains {
		if _, err := weburl.Typed(domain); err != nil || strings.ContainsAny(domain, "/*") {
			p.refuse(at("domains").index(i), errors.New(`give a domain, such as "shop.example"; its subdomains count too`))
		}
	}
	_, err := extract.NewReader(extract.AsNumber, extract.Locale(f.Locale))
	p.refuse(at("locale"), err)
}

func (p *plan) named(name string) *kind {
	for _, k := range p.kinds {
		if k.Name == name {
			return k
		}
	}
	return nil
}

// target returns the kind of page that a key names.
func (p *plan) target(key keyPath, name string) *kind {
	if k := p.named(name); k != nil && name != "" {
		return k
	}
	var names []string
	for _, k := range p.kinds {
		names = append(names, k.Name)
	}
	p.refuse(key, fmt.Errorf("no [[page]] has the name %q; they have %q", name, names))
	return nil
}

// checkWays refuses a kind of page that nothing leads to, and details that never end.
func (p *plan) checkWays() {
	if p.mistake != nil {
		return
	}
	reached := map[*kind]bool{}
	var reach func(*kind)
	reach = func(k *kind) {
		if k == nil || reached[k] {
			return
		}
		reached[k] = true
		reach(k.detail)
		for _, f := range k.follows {
			reach(f.to)
		}
	}
	reach(p.kinds[0])
	for _, k := range p.kinds {
		if !reached[k] {
			p.refuse(k.key.at("name"), fmt.Errorf("nothing leads to the page %q; name it in a follow or a detail", k.Name))
		}
		for next, hops := k.detail, 0; next != nil && hops < len(p.kinds); next, hops = next.detail, hops+1 {
			if next == k {
				p.refuse(k.key.at("detail"), errors.New("the details lead back to this page, so no item would ever be whole"))
			}
		}
	}
}

func (p *plan) pattern(key keyPath, pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		p.refuse(key, fmt.Errorf("%q: %w", pattern, err))
	}
	return compiled
}

// checkSelector takes a selector with no prefix for a path if it is to look into JSON.
func (p *plan) checkSelector(key keyPath, selector string, inJSON bool) {
	if _, err := spider.Compile(selector); err != nil && inJSON && !hasLanguage(selector) {
		_, err = spider.Compile("json:" + selector)
		p.refuse(key, err)
	} else {
		p.refuse(key, err)
	}
}

func hasLanguage(selector string) bool {
	prefix, _, found := strings.Cut(selector, ":")
	return found && (prefix == "xpath" || prefix == "re") || givesJSON(selector)
}

func givesJSON(selector string) bool {
	prefix, _, found := strings.Cut(selector, ":")
	return found && (prefix == "json" || prefix == "schema" || prefix == "state")
}

func isPath(selector string) bool { return strings.HasPrefix(selector, "json:") }

// roams reports whether the crawl follows whatever links it finds.
func (p *plan) roams() bool {
	return slices.ContainsFunc(p.kinds, func(k *kind) bool { return k.follows != nil })
}

// fieldNames returns those that the items can have, or nil if they are not known.
func (p *plan) fieldNames() []string {
	names := []string{"url"}
	if p.List != nil {
		names = append(names, inputField, errorField)
	}
	for _, k := range p.kinds {
		if k.takesWhole() {
			return nil
		}
		for _, name := range k.fieldNames() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// FieldNames returns the names that the items' fields can have, or nil if they are not known or the file is wrong.
func (f *File) FieldNames() []string {
	if p, err := (Recipe{}).compile(f, Input{}); err == nil {
		return p.fieldNames()
	}
	return nil
}

// FieldTypes says which fields are numbers and dates, for the outputs whose columns have types.
func (f *File) FieldTypes() scraper.FieldTypes {
	types := scraper.FieldTypes{}
	for _, page := range f.Pages {
		switch page.Auto {
		case autoProduct:
			types["price"] = scraper.Number
		case autoArticle:
			types["published"] = scraper.Date
		}
		for _, pair := range page.Fields {
			switch name, typ, all := splitName(pair.Key); {
			case !all && (typ == extract.AsNumber || typ == extract.AsPrice):
				types[name] = scraper.Number
			case !all && typ == extract.AsDate:
				types[name] = scraper.Date
			default:
				delete(types, name)
			}
		}
	}
	return types
}
