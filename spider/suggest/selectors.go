package suggest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
)

// A candidate is a selector, with the risk that it fails on another page or after a redesign.
type candidate struct {
	selector string
	risk     float64
}

// The risk of each thing that a selector can rest on.
const (
	riskDeclared = 0.5 // what a page states for machines or for its own tests, such as itemprop
	riskName     = 1   // an ID or a class
	riskStem     = 1.5 // the part of a generated class that its author chose
	riskTag      = 2
	riskLabel    = 2.5 // the words before it
	riskStyle    = 3   // a class for looks, or one that was generated
	riskPosition = 6
)

const (
	maxAncestors  = 8 // that a selector may start from
	maxCandidates = 300
)

func byRisk(candidates []candidate) []candidate {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.risk, b.risk) })
	return candidates[:min(len(candidates), maxCandidates)]
}

// selectorsFor returns selectors that match n within root, the safest first. Any may match other elements too, but for
// the last. One that has a word of the field's name is safer.
func selectorsFor(n, root *html.Node, name string) []candidate {
	own := stepsOf(n, name)
	all := append(slices.Clone(own), byLabel(n, root)...)
	above, distance := n.Parent, 0
	for ; above != root && above.Parent != nil && distance < maxAncestors; above, distance = above.Parent, distance+1 {
		for _, outer := range stepsOf(above, name) {
			for _, inner := range own {
				risk := outer.risk + inner.risk + 0.05*float64(distance)
				if all = append(all, candidate{outer.selector + " " + inner.selector, risk}); distance == 0 {
					all = append(all, candidate{outer.selector + " > " + inner.selector, risk + 0.3})
				}
			}
		}
	}
	return append(byRisk(all), byPosition(n, root, name)...)
}

var (
	plainName  = regexp.MustCompile(`^-?[A-Za-z_][\w-]*$`)
	plainValue = regexp.MustCompile(`^[\w:./ -]{1,60}$`)
	declaring  = regexp.MustCompile(`^(itemprop|property|name|data-(test|qa|cy|e2e|auto|hook|role|component|ui-)[\w-]*)$`)

	// hashed matches a long number, letters mixed with digits, and the prefixes of CSS-in-JS libraries.
	hashed = regexp.MustCompile(`\d{3}|\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|^(css|sc|jsx|jss|svelte|emotion)-|^_`)
	// moduleClass matches the class of a CSS module or a styled component: its author's name for it, and a hash.
	moduleClass = regexp.MustCompile(`^([A-Za-z][A-Za-z_-]{3,}[A-Za-z])(?:__|--|-sc-|_|-)[\w-]*?(?:\d|[a-z][A-Z]{2}|[A-Z][a-z]?[A-Z])[\w-]*$`)
	// style matches the classes of grids and utility frameworks, and those for a passing state.
	style = regexp.MustCompile(`(?i)^([mp][trblxyse]?|[whdz]|col|row|span|grid|flex|gap|text|font|bg|border|rounded|shadow|items|justify|` +
		`align|float|pull|block|inline|hidden|visible|relative|absolute|clearfix|left|right|center|bold|small|medium|large|xs|sm|md|lg|xl|` +
		`tracking|leading|break|uppercase|whitespace|sr|overflow|cursor|space|group|truncate|line|min|max|is|has|no|ng|active|selected|current|first|last|odd|even|lazy\w*)($|[-_\d])`)
	// offer matches the words for what only some of a shop's pages have.
	offer = regexp.MustCompile(`(?i)sale|special|discount|promo|reduced|old|was\b|regular|strike|original|compare|secondary`)
)

// isGenerated reports whether a build or a database has made a name: it has a hash, or is mostly no words.
func isGenerated(name string) bool {
	var inWords int
	for _, word := range wordsOf(name) {
		if isWord(word) {
			inWords += len(word)
		}
	}
	return hashed.MatchString(name) || 5*inWords < 3*len(strings.Join(wordsOf(name), ""))+1
}

func isWord(letters string) bool { return len(letters) > 2 && strings.ContainsAny(letters, "aeiou") }

// stepsOf returns the simple selectors that match an element.
func stepsOf(n *html.Node, name string) (steps []candidate) {
	add := func(risk float64, format string, args ...any) {
		selector := fmt.Sprintf(format, args...)
		if hasWord(selector, name) {
			risk *= 0.6
		}
		if offer.MatchString(selector) && !offer.MatchString(name) {
			risk++
		}
		steps = append(steps, candidate{selector, risk})
	}
	for _, attr := range n.Attr {
		switch {
		case attr.Key == "id" && plainName.MatchString(attr.Val) && !isGenerated(attr.Val):
			add(riskName, "#%s", attr.Val)
		case attr.Key == "id" && moduleClass.MatchString(attr.Val):
			add(riskStem, "[id^='%s']", moduleClass.FindStringSubmatch(attr.Val)[1])
		case declaring.MatchString(attr.Key) && plainValue.MatchString(attr.Val) && !isGenerated(attr.Val):
			add(riskDeclared, "[%s='%s']", attr.Key, attr.Val)
		case strings.HasPrefix(attr.Key, "data-") && plainName.MatchString(attr.Key) && !isGenerated(attr.Key):
			add(riskTag+0.2, "[%s]", attr.Key)
		}
	}
	for _, class := range classesOf(n) {
		switch stem := moduleClass.FindStringSubmatch(class); {
		case !isGenerated(class) && !style.MatchString(class) && stem == nil:
			add(riskName, ".%s", class)
		case stem != nil && !style.MatchString(class) && !isGenerated(stem[1]):
			add(riskStem, "[class*='%s']", stem[1])
			fallthrough
		default:
			add(riskStyle, ".%s", class)
		}
	}
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.Time, atom.Title, atom.Article, atom.Main:
		add(riskName-0.1, "%s", n.Data)
	case atom.A, atom.Img:
		add(riskName+0.1, "%s", n.Data)
	default:
		add(riskTag, "%s", tagOf(n))
	}
	return byRisk(steps)[:min(len(steps), 6)]
}

func hasWord(selector, word string) bool {
	return word != "" && strings.Contains(strings.ToLower(selector), strings.ToLower(word))
}

// classesOf returns the classes that a selector can name with no escapes.
func classesOf(n *html.Node) []string {
	list, _ := dom.Attr(n, "class")
	return slices.DeleteFunc(strings.Fields(list), func(class string) bool { return !plainName.MatchString(class) })
}

func tagOf(n *html.Node) string {
	if !plainName.MatchString(n.Data) {
		return "*"
	}
	return n.Data
}

var label = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL][\pL .()/#-]{0,28}:?$`) }) // 1 MB

// byLabel selects a value by the heading of its row or its term.
func byLabel(n, root *html.Node) []candidate {
	before := n.PrevSibling
	for before != nil && before.Type != html.ElementNode {
		before = before.PrevSibling
	}
	if before == nil || n == root {
		return nil
	}
	text := dom.CleanText(before, false)
	isLabel := before.DataAtom == atom.Th || before.DataAtom == atom.Dt || strings.HasSuffix(text, ":") ||
		before.DataAtom == atom.Td && position(before) == 1
	if !isLabel || !label().MatchString(text) {
		return nil
	}
	return []candidate{{fmt.Sprintf("%s:contains('%s') + %s", tagOf(before), text, tagOf(n)), riskLabel}}
}

// byPosition counts children: from each of the nearest ancestors, and last from root.
func byPosition(n, root *html.Node, name string) (candidates []candidate) {
	var path string
	for depth := 0; n != root && n.Parent != nil; n, depth = n.Parent, depth+1 {
		if path != "" && depth <= maxAncestors {
			start := stepsOf(n, name)[0]
			candidates = append(candidates, candidate{start.selector + " > " + path, riskPosition + start.risk + float64(depth)})
		}
		path = strings.TrimSuffix(fmt.Sprintf("%s:nth-child(%d) > %s", tagOf(n), position(n), path), " > ")
		if depth == 0 || n.Parent == root || n.Parent.Parent == nil {
			candidates = append(candidates, candidate{path, riskPosition + float64(2*depth)})
		}
	}
	return candidates
}

func position(n *html.Node) (count int) {
	for ; n != nil; n = n.PrevSibling {
		if n.Type == html.ElementNode {
			count++
		}
	}
	return count
}
