package suggest

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/dom"
)

const maxFields = 12

// A column is the elements that play one part in a list's records.
type column struct {
	typ   extract.Type // text, or the URL of a link or an image
	nodes map[int][]*html.Node
	first *html.Node
}

// columnsOf groups the records' elements by their tags and classes, and a table's cells by their position.
func (p *page) columnsOf(records []spider.Selection) (columns []*column) {
	type key struct {
		typ  extract.Type
		path int
		mark string
	}
	index := map[key]*column{}
	add := func(typ extract.Type, e *element, record int) {
		k := key{typ, e.path, markOf(e.Node, records[record].Node())}
		if index[k] == nil {
			index[k] = &column{typ: typ, nodes: map[int][]*html.Node{}, first: e.Node}
			columns = append(columns, index[k])
		}
		index[k].nodes[record] = append(index[k].nodes[record], e.Node)
	}
	for i, record := range records {
		var text *html.Node // the last element with text of its own, which stands for those inside it
		for n, seen := record.Node(), 0; n != nil && seen < maxParts; n, seen = dom.Following(n, record.Node()), seen+1 {
			e := p.of[n]
			if e == nil {
				continue
			}
			if dom.IsLink(n) || n.DataAtom == atom.Img {
				add(extract.AsURL, e, i)
			}
			isBlock := isHeading(n) || n.DataAtom == atom.Td || n.DataAtom == atom.Th || n.DataAtom == atom.Time || isAmount(e)
			if (e.ownLetter || isBlock && e.letters > 0) && (text == nil || !dom.Contains(text, n)) {
				if add(extract.AsText, e, i); n != record.Node() {
					text = n
				}
			}
		}
	}
	columns = slices.DeleteFunc(columns, func(c *column) bool { return 2*len(c.nodes) < len(records) })
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(p.rank(a), p.rank(b)) })
	return columns
}

// rank puts the headings first, and of the links those in a heading or with the most text, as the records' own.
func (p *page) rank(c *column) float64 {
	switch {
	case c.typ == extract.AsText && isHeading(c.first):
		return 0
	case !dom.IsLink(c.first) || c.typ == extract.AsText:
		return 3
	case isHeading(c.first.Parent):
		return 1
	}
	return 2 - float64(min(p.of[c.first].letters, 100))/200
}

// markOf tells apart the parts of a record that have the same tags.
func markOf(n, record *html.Node) (mark string) {
	for depth := 0; n != record && n != nil; n, depth = n.Parent, depth+1 {
		if n.DataAtom == atom.Td || n.DataAtom == atom.Th {
			mark += strconv.Itoa(position(n))
		} else if depth < 2 {
			mark += stepsOf(n, "")[0].selector
		}
	}
	return mark
}

func isHeading(n *html.Node) bool {
	return slices.Contains([]atom.Atom{atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6}, n.DataAtom)
}

var amount = regexp.MustCompile(`^(\p{Sc} ?\d[\d., ]*|\d[\d., ]*\p{Sc})$`)

// isAmount reports whether an element's text is a price alone, whose sign and cents may have elements of their own.
func isAmount(e *element) bool {
	return e.letters < 16 && amount.MatchString(dom.CleanText(e.Node, true))
}

// fieldsOf returns a field for each column whose values differ from record to record, and from the earlier columns'.
func (p *page) fieldsOf(records []spider.Selection) (fields []Field) {
	records = spread(records)
	names := nameSet{"url": true}
	var earlier [][]string // the fields' values
	for _, c := range p.columnsOf(records) {
		f := Field{Type: c.typ}
		if f.Selector, f.All = c.selector(records); f.Selector == "" {
			continue
		}
		if f.Type == extract.AsText && !f.All {
			f.Type = p.typeOf(f, records)
		}
		values := slices.Compact(slices.Sorted(slices.Values(p.valuesOf(f, records))))
		if len(values) < 2 || !strings.ContainsFunc(values[0], isWordly) || slices.ContainsFunc(earlier, func(other []string) bool {
			return isMostlyIn(values, other)
		}) {
			continue
		}
		name := nameOf(f, c.first, names)
		if f.Type == extract.AsURL && names[name] {
			continue // one link and one image will do
		}
		f.Name, earlier = names.add(name), append(earlier, values)
		if fields = append(fields, f); len(fields) == maxFields {
			break
		}
	}
	return fields
}

func isMostlyIn(values, others []string) bool {
	missing := slices.DeleteFunc(slices.Clone(values), func(value string) bool { return slices.Contains(others, value) })
	return 5*len(missing) <= len(values)
}

func isWordly(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// valuesOf leaves out the records in which a field has no value.
func (p *page) valuesOf(f Field, records []spider.Selection) (values []string) {
	read := p.reader(f.Type)
	for _, record := range records {
		if value := read(firstIn(record, f.Selector)); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// selector returns the safest selector that gives the column's elements in nearly all records, and whether many records
// have several.
func (c *column) selector(records []spider.Selection) (selector string, all bool) {
	var record *html.Node
	var several int
	for i, nodes := range c.nodes {
		if nodes[0] == c.first {
			record = records[i].Node()
		}
		if len(nodes) > 1 {
			several++
		}
	}
	if c.first == record {
		return itself, false
	}
	all = 3*several > len(c.nodes) && c.typ == extract.AsText
	best := candidate{risk: math.Inf(1)}
	for _, try := range selectorsFor(c.first, record, "") {
		if try.risk >= best.risk {
			continue
		}
		var wrong float64
		for i, record := range records {
			matches, want := record.CSS(try.selector).All(), c.nodes[i]
			if len(want) > 0 && (len(matches) == 0 || matches[0].Node() != want[0] || all && len(matches) != len(want)) {
				wrong++
			} else if len(matches) > len(want) {
				wrong += 0.03
			}
		}
		if try.risk += 30 * wrong / float64(len(records)); try.risk < best.risk && 4*wrong < float64(len(c.nodes)) {
			best = try
		}
	}
	return best.selector, all
}

var bareNumber = regexp.MustCompile(`^-?(0|[1-9][\d,. ]*|0[.,]\d+)$`)

// typeOf gives a type only to a field that has it in every record, since a value that cannot be read is a loss.
func (p *page) typeOf(f Field, records []spider.Selection) extract.Type {
	texts := p.valuesOf(f, records)
	isAll := func(is func(string) bool) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !is(text) })
	}
	isRead := func(typ extract.Type) bool {
		f.Type = typ
		return len(p.valuesOf(f, records)) == len(texts)
	}
	isPrice := func(text string) bool {
		price, err := extract.ParsePrice(text, p.locale)
		return err == nil && price.Currency != "" && len(text) < 24
	}
	switch {
	case len(texts) == 0:
	case isAll(isPrice) && isRead(extract.AsPrice):
		return extract.AsPrice
	case isAll(bareNumber.MatchString) && isRead(extract.AsNumber):
		return extract.AsNumber
	case isAll(func(text string) bool { return len(text) < 40 }) && isRead(extract.AsDate):
		return extract.AsDate
	}
	return extract.AsText
}

var filler = regexp.MustCompile(`^(wrapper|container|inner|content|text|item|card|link|label|value|block|box|wrap|field|data|test|testid|class|view|views)$`)

// nameOf calls a field by its column's heading, its kind, or its selector's last word.
func nameOf(f Field, n *html.Node, taken nameSet) string {
	switch {
	case f.Type == extract.AsURL && n.DataAtom == atom.Img:
		return "image"
	case f.Type == extract.AsURL:
		return "link"
	case (n.DataAtom == atom.Td || n.DataAtom == atom.Th) && headingOf(n) != "":
		return headingOf(n)
	case f.Type == extract.AsPrice || amount.MatchString(dom.CleanText(n, true)):
		return "price"
	case f.Type == extract.AsDate && !taken["date"]:
		return "date"
	case (isHeading(n) || isHeading(n.Parent)) && !taken["title"]:
		return "title"
	}
	for above := n; above != nil && above != n.Parent.Parent; above = above.Parent {
		step := stepsOf(above, "")[0]
		words := slices.DeleteFunc(wordsOf(step.selector), func(word string) bool {
			return !isWord(word) || filler.MatchString(word) || word == "title" && f.Type != extract.AsText
		})
		if step.risk <= riskStem && step.selector != above.Data && len(words) > 0 {
			return words[len(words)-1]
		}
	}
	if dom.IsLink(n) && !taken["title"] {
		return "title"
	}
	return string(f.Type)
}

// headingOf returns the text of the heading above a cell, or "".
func headingOf(cell *html.Node) string {
	table := cell
	for table != nil && table.DataAtom != atom.Table {
		table = table.Parent
	}
	for n := table; n != nil && n.DataAtom != atom.Td; n = dom.Following(n, table) {
		if n.DataAtom == atom.Th && position(n) == position(cell) {
			return dom.CleanText(n, true)
		}
	}
	return ""
}

// A nameSet makes names that differ from each other, in snake case.
type nameSet map[string]bool

func (taken nameSet) add(words string) string {
	stem := cmp.Or(strings.Join(strings.FieldsFunc(strings.ToLower(words), func(r rune) bool { return !isWordly(r) }), "_"), "text")
	name := stem
	for n := 2; taken[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}
