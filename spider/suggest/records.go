package suggest

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
)

const (
	minRecords = 3
	maxLists   = 5
	maxSampled = 30  // records that a list's fields are learnt from
	maxParts   = 500 // nodes of a record that are looked at, so that nested lists take no more than linear time
)

// An element is what is known of a node that can be seen.
type element struct {
	*html.Node
	path      int  // the same for elements with the same tags above them
	letters   int  // of all its text
	linked    int  // of those, in links
	isAside   bool // within a menu, header, footer or sidebar
	hasImage  bool
	hasLink   bool
	ownLetter bool // it has text outside its children
}

// An outline is a page's visible elements.
type outline struct {
	inOrder []*element
	of      map[*html.Node]*element
}

func outlineOf(root *html.Node) outline {
	o := outline{of: map[*html.Node]*element{}}
	type step struct {
		path int
		tag  string
	}
	paths := map[step]int{}
	for n := root; n != nil; {
		if n.Type == html.ElementNode && (dom.IsUnseen(n) || n.DataAtom == atom.Head || n.DataAtom == atom.Svg || n.DataAtom == atom.Select) {
			n = dom.After(n, root)
			continue
		}
		parent := cmp.Or(o.of[n.Parent], &element{})
		if n.Type == html.ElementNode {
			s := step{parent.path, n.Data}
			paths[s] = cmp.Or(paths[s], len(paths)+1)
			_, hasLink := dom.Attr(n, "href")
			e := &element{Node: n, path: paths[s], isAside: parent.isAside || isAside(n), hasImage: n.DataAtom == atom.Img, hasLink: hasLink}
			o.inOrder, o.of[n] = append(o.inOrder, e), e
		} else if letters := utf8.RuneCountInString(dom.CollapseSpace(n.Data)); n.Type == html.TextNode && letters > 0 {
			parent.letters, parent.ownLetter = parent.letters+letters, true
		}
		n = dom.Following(n, root)
	}
	for _, e := range slices.Backward(o.inOrder) {
		if e.DataAtom == atom.A {
			e.linked = e.letters
		}
		if parent := o.of[e.Parent]; parent != nil {
			parent.letters, parent.linked = parent.letters+e.letters, parent.linked+e.linked
			parent.hasImage, parent.hasLink = parent.hasImage || e.hasImage, parent.hasLink || e.hasLink
		}
	}
	return o
}

func isAside(n *html.Node) bool {
	role, _ := dom.Attr(n, "role")
	hidden, _ := dom.Attr(n, "aria-hidden")
	return n.DataAtom == atom.Nav || n.DataAtom == atom.Footer || n.DataAtom == atom.Aside || n.DataAtom == atom.Header ||
		slices.Contains([]string{"navigation", "menu", "contentinfo", "complementary", "banner", "dialog"}, role) ||
		hidden == "true" || dom.IsHidden(n) || isNamedAside(n)
}

// isNamedAside reads the words of an element's ID and classes.
func isNamedAside(n *html.Node) bool {
	id, _ := dom.Attr(n, "id")
	for _, name := range append(classesOf(n), id) {
		words := wordsOf(name)
		if len(words) > 0 && n.DataAtom != atom.Body && n.DataAtom != atom.Html && !slices.Contains([]string{"has", "with", "no", "is"}, words[0]) &&
			slices.Contains([]string{"menu", "megamenu", "submenu", "nav", "navigation", "footer", "filter", "filters", "facet", "facets", "modal", "dropdown", "faq"}, words[len(words)-1]) {
			return true
		}
	}
	return false
}

// A list is elements that may be records of one kind.
type list struct {
	records []*element
	score   float64
}

// lists returns the lists that are likeliest to be the page's main one, in order. A list's records have the same tags above
// them, and a class or a parent in common.
func (o outline) lists() (lists []list) {
	type key struct {
		path   int
		class  string
		parent *html.Node
	}
	index := map[key]int{}
	add := func(k key, e *element) {
		i, ok := index[k]
		if !ok {
			i, index[k], lists = len(lists), len(lists), append(lists, list{})
		}
		lists[i].records = append(lists[i].records, e)
	}
	for _, e := range o.inOrder {
		if e.letters > 0 {
			for _, class := range slices.Compact(slices.Sorted(slices.Values(classesOf(e.Node)))) {
				add(key{path: e.path, class: class}, e)
			}
			add(key{path: e.path, parent: e.Parent}, e)
		}
	}
	lists = slices.DeleteFunc(lists, func(l list) bool { return len(l.records) < minRecords })
	for i := range lists {
		lists[i].score = o.score(lists[i].records)
	}
	slices.SortStableFunc(lists, func(a, b list) int { return cmp.Compare(b.score, a.score) })
	return lists[:min(len(lists), maxLists)]
}

// score is high for many records that are alike, have several parts, and lie outside the page's furniture.
func (o outline) score(records []*element) float64 {
	var weight float64
	for _, e := range records {
		w := math.Sqrt(float64(min(e.letters, 400)))
		if e.isAside {
			w *= 0.05
		}
		if !e.hasLink && e.DataAtom != atom.Tr {
			w *= 0.4
		}
		if e.hasImage {
			w *= 2
		}
		weight += w
	}
	sample := spread(records)
	parts, count := make([]map[int]int, len(sample)), map[int]int{}
	for i, e := range sample {
		parts[i] = o.parts(e)
		for path := range parts[i] {
			count[path]++
		}
	}
	var likeness, common float64
	for _, own := range parts {
		var shared, all float64
		for path, times := range own {
			if all += float64(times); 2*count[path] > len(sample) {
				shared += float64(min(times, 4)) // a part that is there much more often is itself a list
			}
		}
		likeness, common = likeness+shared/max(all, 1), common+shared
	}
	likeness, common = likeness/float64(len(sample)), common/float64(len(sample))
	return weight / math.Pow(float64(len(records)), 0.25) * likeness * likeness * min(common, 4) * min(common, 2)
}

// parts counts a record's elements that have text or an image, by their paths.
func (o outline) parts(record *element) map[int]int {
	parts := map[int]int{}
	for n, seen := record.Node, 0; n != nil && seen < maxParts; n, seen = dom.Following(n, record.Node), seen+1 {
		if e := o.of[n]; e != nil && (e.ownLetter || e.DataAtom == atom.Img) {
			parts[e.path]++
		}
	}
	return parts
}

// spread returns up to maxSampled values, from all over the list.
func spread[V any](all []V) []V {
	if len(all) <= maxSampled {
		return all
	}
	sample := make([]V, maxSampled)
	for i := range sample {
		sample[i] = all[i*len(all)/maxSampled]
	}
	return sample
}

// selectorOf returns the safest selector for a list's records. It may match more of their kind, as in a second section.
func (p *page) selectorOf(l list) string {
	first, best := l.records[len(l.records)/2], candidate{risk: math.Inf(1)}
	isRecord := map[*html.Node]bool{}
	for _, e := range l.records {
		isRecord[e.Node] = true
	}
	candidates := selectorsFor(first.Node, nil, "")
	for _, c := range byPosition(first.Parent, nil, "") {
		candidates = append(candidates, candidate{c.selector + " > " + tagOf(first.Node), c.risk})
	}
	for _, c := range candidates {
		if c.risk >= best.risk {
			continue
		}
		var found, others float64
		for match := range p.res.CSS(c.selector) {
			if isRecord[match.Node()] {
				found++
			} else {
				others++
			}
		}
		if c.risk += 40 * (others + float64(len(l.records)) - found) / float64(len(l.records)); c.risk < best.risk {
			best = c
		}
	}
	isHeader := func(row spider.Selection) bool { return row.Node().DataAtom == atom.Tr && !row.Has("td") }
	if best.selector != "" && slices.ContainsFunc(p.records(best.selector), isHeader) {
		return best.selector + ":has(td)"
	}
	return best.selector
}

// wordsOf splits a class or an ID at its hyphens, underscores and capitals.
func wordsOf(name string) []string {
	var spaced strings.Builder
	for i, r := range name {
		if 'A' <= r && r <= 'Z' && i > 0 && name[i-1] >= 'a' {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
	}
	return strings.FieldsFunc(strings.ToLower(spaced.String()), func(r rune) bool { return r < 'a' || r > 'z' })
}
