package form

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider"
)

// owners says which form each control of a page belongs to.
type owners struct {
	controls []*html.Node // in the tree's order
	form     map[*html.Node]*html.Node
}

// findOwners applies the HTML standard's rules: a form attribute, else the form that was open when the parser met the
// control, else the form around it. The second matters where the tree cannot nest them, as for a form directly in a
// table. The tree does not record it, so it is read from the source.
func findOwners(page spider.Selection) owners {
	source, _ := page.PageSource()
	opened := openForms(source)
	o := owners{form: map[*html.Node]*html.Node{}}
	numbers, forms, byID := map[*html.Node]int{}, map[int]*html.Node{}, map[string]*html.Node{}
	for n := range elements(rootOf(page.Node())) {
		if id := attr(n, "id"); id != "" && byID[id] == nil {
			byID[id] = n
		}
		if n.Namespace != "" || n.DataAtom != atom.Form && !isControl(n.DataAtom) {
			continue
		}
		key := signature(n.Data, n.Attr)
		if queue := opened[key]; len(queue) > 0 {
			numbers[n], opened[key] = queue[0], queue[1:]
		}
		if n.DataAtom != atom.Form {
			o.controls = append(o.controls, n)
		} else if numbers[n] > 0 {
			forms[numbers[n]] = n
		}
	}
	for _, n := range o.controls {
		switch named := byID[attr(n, "form")]; {
		case !has(n, "form"):
			if o.form[n] = forms[numbers[n]]; o.form[n] == nil {
				o.form[n] = ancestor(n, atom.Form)
			}
		case named != nil && named.DataAtom == atom.Form:
			o.form[n] = named
		}
	}
	return o
}

// openForms numbers a page's forms from 1. For the signature of each form and control, it returns the number of the
// form that was open at each of its occurrences, or 0.
func openForms(source string) map[string][]int {
	opened := map[string][]int{}
	open, count, templates := 0, 0, 0
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		t := tokens.Token()
		starts := t.Type == html.StartTagToken || t.Type == html.SelfClosingTagToken
		switch {
		case t.DataAtom == atom.Noscript && starts:
			tokens.NextIsNotRawText()
		case t.DataAtom == atom.Template && starts:
			templates++
		case t.DataAtom == atom.Template:
			templates = max(templates-1, 0)
		case templates > 0, t.DataAtom == atom.Form && starts && open > 0: // a form inside another is ignored
		case t.DataAtom == atom.Form && !starts:
			open = 0
		case t.DataAtom == atom.Form:
			count++
			open = count
			fallthrough
		case starts && isControl(t.DataAtom):
			key := signature(t.Data, t.Attr)
			opened[key] = append(opened[key], open)
		}
	}
	return opened
}

// signature is the same for a tag and for the element made from it.
func signature(tag string, attrs []html.Attribute) string {
	parts := []string{tag}
	for _, a := range attrs {
		parts = append(parts, a.Key, a.Val)
	}
	return strings.Join(parts, "\x00")
}

// formOf returns the form that n is, belongs to, contains or lies in.
func (o owners) formOf(n *html.Node) *html.Node {
	if n.DataAtom == atom.Form {
		return n
	}
	if isControl(n.DataAtom) {
		return o.form[n]
	}
	for inner := range elements(n) {
		if inner.DataAtom == atom.Form {
			return inner
		}
	}
	for inner := range elements(n) {
		if o.form[inner] != nil {
			return o.form[inner]
		}
	}
	return ancestor(n, atom.Form)
}

func isControl(tag atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.Input, atom.Button, atom.Select, atom.Textarea}, tag)
}
