package suggest

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/dom"
)

const (
	maxPlaces = 40  // with an example's value, from which selectors are made
	maxTrials = 600 // of selectors on the whole page, for one example

	maxAlternatives = 3
	maxFallbackRisk = 2
)

// An example is a value that a field is to have.
type example struct {
	name  string
	typ   extract.Type
	value string
}

func parseExamples(likes []string) (examples []example, _ error) {
	for _, like := range likes {
		key, value, _ := strings.Cut(like, "=")
		e := example{name: strings.TrimSpace(key), typ: extract.AsText, value: dom.CollapseSpace(value)}
		if i := strings.LastIndex(e.name, ":"); i >= 0 && slices.Contains(extract.Types(), extract.Type(e.name[i+1:])) {
			e.name, e.typ = e.name[:i], extract.Type(e.name[i+1:])
		}
		if e.name == "" || e.value == "" {
			return nil, fmt.Errorf("like %q: write it as NAME[:TYPE]=VALUE, such as price:number=9.99", like)
		}
		if slices.ContainsFunc(examples, func(other example) bool { return other.name == e.name }) {
			return nil, fmt.Errorf("like %s is given twice; name each field once", e.name)
		}
		examples = append(examples, e)
	}
	return examples, nil
}

// A search looks for the selectors that give an example's value.
type search struct {
	example
	read   func(spider.Selection) string
	isPart bool    // the value is only a part of a text
	places []place // where the page's elements have it
}

// A place is an element, or its attribute or its own text.
type place struct {
	node   *html.Node
	suffix string // of a selector for the element
	risk   float64
}

func (p *page) newSearch(e example) (*search, error) {
	s := &search{example: e, read: p.reader(e.typ)}
	typed, _ := (&spider.Response{URL: p.res.URL, Body: []byte("[" + quote(e.value) + "]")}).JSON("0").First()
	if s.value = s.read(typed); s.value == "" {
		return nil, fmt.Errorf("%q cannot be read as a %s", e.value, e.typ)
	}
	if s.places = p.placesOf(s); len(s.places) == 0 && e.typ == extract.AsText {
		s.isPart = true
		s.places = p.placesOf(s)
	}
	return s, nil
}

func (s *search) isGivenBy(match spider.Selection) bool {
	got := s.read(match)
	if s.isPart {
		return strings.Contains(strings.ToLower(got), strings.ToLower(s.value))
	}
	return strings.EqualFold(got, s.value) || s.typ == extract.AsDate && strings.HasPrefix(got, s.value)
}

func (p *page) placesOf(s *search) (places []place) {
	if !p.isHTML {
		return nil
	}
	root := p.res.Root()
	for n := root.Node(); n != nil; n = dom.Following(n, nil) {
		if n.Type != html.ElementNode {
			continue
		}
		e, match := p.of[n], root.At(n)
		var risk float64
		if e != nil && e.isAside {
			risk += 1.5
		}
		isWhole := e != nil && (e.letters <= len(s.value)+60 || e.ownLetter && e.letters <= 5000) || n.DataAtom == atom.Meta
		if s.typ == extract.AsURL {
			isWhole = dom.IsLink(n) || dom.Source(n) != ""
		} else if s.isPart {
			isWhole = isWhole && e != nil && e.ownLetter
		}
		switch {
		case isWhole && s.isGivenBy(match):
			if e != nil && e.letters > 0 && !e.ownLetter && !isHeading(n) {
				risk += 0.7 // it is around the value's own element, and may hold more on another page
			}
			places = append(places, place{n, "", risk})
			continue
		case e != nil && e.ownLetter && e.letters <= 5000 && s.isGivenBy(firstIn(match, "::text")):
			places = append(places, place{n, "::text", risk + 0.5})
		}
		for _, attr := range n.Attr {
			isData := strings.HasPrefix(attr.Key, "data-") || slices.Contains([]string{"content", "value", "title", "alt"}, attr.Key)
			if !isData || !plainName.MatchString(attr.Key) || len(attr.Val) > len(s.value)+200 || s.isPart {
				continue
			}
			if suffix := "::attr(" + attr.Key + ")"; s.isGivenBy(firstIn(match, suffix)) {
				places = append(places, place{n, suffix, risk + 0.4})
			}
		}
	}
	var earlier float64 // a page shows its own values before those of other things
	for i, at := range places {
		if e := p.of[at.node]; e != nil && !e.isAside {
			if places[i].risk += min(earlier, 1); e.ownLetter {
				earlier += 0.25
			}
		}
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.risk, b.risk) })
	return places
}

// riskOfSurplus is that of the words around a value, which on another page may hold a second one.
func (s *search) riskOfSurplus(match spider.Selection) float64 {
	if s.typ == extract.AsURL {
		return 0
	}
	text := cmp.Or(match.String(), match.Attr("", "content"))
	return 0.05 * float64(min(max(utf8.RuneCountInString(text)-utf8.RuneCountInString(s.value)-6, 0), 60))
}

// within returns selectors for the places in a record, or in the page if that is nil.
func (s *search) within(record *html.Node) (candidates []candidate) {
	var used int
	for _, at := range s.places {
		if used == maxPlaces || record != nil && !dom.Contains(record, at.node) {
			continue
		}
		if used++; at.node == record {
			candidates = append(candidates, candidate{cmp.Or(at.suffix, itself), riskTag + at.risk})
			continue
		}
		own := selectorsFor(at.node, record, s.name)
		if name, ok := strings.CutPrefix(at.suffix, "::attr(data-"); ok {
			own = append(own, candidate{"[data-" + strings.TrimSuffix(name, ")") + "]", riskName})
		}
		for _, c := range own {
			candidates = append(candidates, candidate{c.selector + at.suffix, c.risk + at.risk})
		}
	}
	return candidates
}

// itself is the selector for a record's own element.
const itself = "xpath:."

// best returns the safest of the candidates whose first match in a record has the value, if any. One that also has
// matches with other values is right only while their order holds, and one that other records lack is worth less.
func (s *search) best(candidates []candidate, record spider.Selection, others []spider.Selection) candidate {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.risk, b.risk) })
	best, tried := candidate{risk: math.Inf(1)}, map[string]bool{}
	for _, c := range candidates {
		isLastResort := c.risk >= riskPosition
		if c.risk >= best.risk || tried[c.selector] || len(tried) > maxTrials && !isLastResort {
			continue
		}
		tried[c.selector] = true
		matches := record.Find(c.selector).All()
		if len(matches) == 0 || !s.isGivenBy(matches[0]) {
			continue
		}
		if slices.ContainsFunc(spread(matches), func(match spider.Selection) bool { return !s.isGivenBy(match) }) {
			c.risk += 1.2
		}
		if c.risk += s.riskOfSurplus(matches[0]) + 10*(1-s.coverage(c.selector, others)); c.risk < best.risk {
			best = c
		}
	}
	return best
}

// coverage is the share of the records in which a selector gives a value.
func (s *search) coverage(selector string, records []spider.Selection) float64 {
	if len(records) == 0 {
		return 1
	}
	var filled float64
	for _, record := range records {
		if s.read(firstIn(record, selector)) != "" {
			filled++
		}
	}
	return filled / float64(len(records))
}

// byExamples takes the page for a list of records if only those hold the values, and else for one record.
func (p *page) byExamples(examples []example) (Suggestion, error) {
	var searches []*search
	for _, e := range examples {
		s, err := p.newSearch(e)
		if err != nil {
			return Suggestion{}, err
		}
		searches = append(searches, s)
	}
	for _, each := range p.listsToSearch() {
		if found, ok := p.inList(each, searches); ok {
			return found, nil
		}
	}
	var found Suggestion
	for i, s := range searches {
		selector := p.withFallbacks(s)
		if selector == "" {
			return found, fmt.Errorf("the page does not have %q for %s; copy it as the page shows it, and try --render "+
				"if a script writes it", examples[i].value, s.name)
		}
		found.Fields = append(found.Fields, Field{Name: s.name, Type: s.typ, Selector: selector})
	}
	return found, nil
}

// withFallbacks returns the best selector for a value of the page. A page that differs may still have it in one of its
// other places, so safe selectors for those follow, if they bear the field's name.
func (p *page) withFallbacks(s *search) string {
	var selectors []string
	candidates := append(s.within(nil), p.declared(s.name)...)
	for len(selectors) < maxAlternatives {
		best := s.best(candidates, p.res.Root(), nil)
		if best.selector == "" || len(selectors) > 0 && best.risk > maxFallbackRisk {
			break
		}
		selectors = append(selectors, best.selector)
		used := firstIn(p.res.Root(), best.selector).Node()
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
			if c.selector == best.selector || c.risk > maxFallbackRisk || !hasWord(c.selector, s.name) {
				return true
			}
			node := firstIn(p.res.Root(), c.selector).Node()
			return used != nil && node != nil && (dom.Contains(used, node) || dom.Contains(node, used))
		})
	}
	return strings.Join(selectors, " || ")
}

// listsToSearch returns the selectors of the page's main list, and of those that come close to it.
func (p *page) listsToSearch() (selectors []string) {
	if !p.isHTML {
		return slices.DeleteFunc([]string{largestArray(p.res)}, func(each string) bool { return each == "" })
	}
	lists := p.lists()
	for _, l := range lists {
		if each := p.selectorOf(l); each != "" && l.score > lists[0].score/3 {
			selectors = append(selectors, each)
		}
	}
	return selectors
}

func (p *page) inList(each string, searches []*search) (found Suggestion, ok bool) {
	records := p.records(each)
	if p.isHTML && !slices.ContainsFunc(searches, func(s *search) bool { return p.isOnlyIn(records, s) }) {
		return found, false
	}
	for _, s := range searches {
		var selector string
		for i := 0; i < len(records) && selector == ""; i++ {
			candidates := s.within(records[i].Node())
			if !p.isHTML {
				candidates = pathsIn(records[i].String(), "json:", s.name, false)
			}
			selector = s.best(candidates, records[i], spread(records)).selector
		}
		if selector == "" || s.coverage(selector, spread(records)) < 0.5 {
			return found, false
		}
		found.Fields = append(found.Fields, Field{Name: s.name, Type: s.typ, Selector: selector})
	}
	found.Each = each
	return found, true
}

// isOnlyIn reports whether the page neither shows nor declares a value as its own, outside the records.
func (p *page) isOnlyIn(records []spider.Selection, s *search) bool {
	isOwn := func(at place) bool {
		e := p.of[at.node]
		return (at.node.DataAtom == atom.Meta || e != nil && !e.isAside) &&
			!slices.ContainsFunc(records, func(record spider.Selection) bool {
				return dom.Contains(record.Node(), at.node) || dom.Contains(at.node, record.Node())
			})
	}
	return !slices.ContainsFunc(s.places, isOwn) && s.best(p.declared(s.name), p.res.Root(), nil).selector == ""
}

// declared returns the paths in a JSON page, or in the structured data of the things that a page has only one of.
func (p *page) declared(name string) (candidates []candidate) {
	if !p.isHTML {
		return pathsIn(p.res.Source(), "json:", name, false)
	}
	types := []string{"Product"} // which may be in microdata, behind other things in JSON-LD
	for thing := range p.res.Find("schema:*") {
		types = append(types, thing.Text(`\@type`))
	}
	for _, typ := range slices.Compact(slices.Sorted(slices.Values(types))) {
		if !typeName.MatchString(typ) {
			continue
		}
		if things := p.res.Find("schema:" + typ).All(); len(things) == 1 {
			candidates = append(candidates, pathsIn(things[0].String(), "schema:"+typ+".", name, true)...)
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return strings.Contains(c.selector, ".itemListElement") })
}

var typeName = regexp.MustCompile(`^[A-Za-z]+$`)
