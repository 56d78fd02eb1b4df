package css

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A chain is a selector cut up at its combinators. The library starts afresh at each element, so tr:nth-child(odd),
// h2 ~ p and table:has(th) td would go over all the rows for every row. A chain remembers what it has learnt,
// and can be interrupted.
type chain []link

type link struct {
	combinator byte         // that leads here from the link before
	compound   cascadia.Sel // without the nths and the nested
	nths       []nth
	nested     []nested
}

// A nested is :has, :haschild or :not with the alternatives in its brackets.
type nested struct {
	name         string
	alternatives []chain
}

// An nth is :nth-child(an+b) or one of its relatives.
type nth struct {
	a, b            int
	fromEnd, ofType bool
}

var (
	looksAround = regexp.MustCompile(`(?i)~[^=]|:has|:contains|:matches|:nth-[a-z-]+\([^)]*[no]|(\s+[^\s>+]\S*){4}`)
	nthSeries   = regexp.MustCompile(`^nth-(last-)?(child|of-type)\(([-+]?)(\d*)n(?:([-+]) ?(\d+))?\)`)
	nthSpelling = strings.NewReplacer("(odd)", "(2n+1)", "(even)", "(2n)", "n +", "n+", "n -", "n-")
)

// chainFor returns the chain of a valid selector, or nil if the library is to match it whole.
func chainFor(selector string) chain {
	if !looksAround.MatchString(selector) || strings.Contains(selector, `\`) || strings.Contains(selector, "/*") {
		return nil
	}
	return compileChain(selector)
}

func compileChain(selector string) (c chain) {
	l := link{}
	for rest := strings.TrimSpace(selector); rest != ""; {
		compound, combinator, next := cutCompound(rest)
		if l.compile(compound) != nil {
			return nil
		}
		c, l, rest = append(c, l), link{combinator: combinator}, next
	}
	return c
}

func (l *link) compile(compound string) (err error) {
	others, rest, more := CutOutside(compound, ":")
	for more {
		var pseudo string
		pseudo, rest, more = CutOutside(rest, ":")
		spelt := nthSpelling.Replace(pseudo)
		if m := nthSeries.FindStringSubmatch(spelt); m != nil && m[0] == spelt {
			a, _ := strconv.Atoi(m[3] + cmp.Or(m[4], "1"))
			b, _ := strconv.Atoi(m[5] + m[6])
			l.nths = append(l.nths, nth{a, b, m[1] != "", m[2] == "of-type"})
		} else if inner, ok := compileNested(pseudo); ok {
			l.nested = append(l.nested, inner)
		} else {
			others += ":" + pseudo
		}
	}
	l.compound, err = cascadia.Parse(cmp.Or(others, "*"))
	return err
}

func compileNested(pseudo string) (n nested, ok bool) {
	name, rest, _ := strings.Cut(pseudo, "(")
	n.name = strings.ToLower(name)
	if n.name != "has" && n.name != "haschild" && n.name != "not" {
		return n, false
	}
	// It must be all of pseudo, and not :not(a).b or :not(a)[b].
	if end := indexOutside(pseudo[len(name):], func(string) bool { return true }); !strings.HasSuffix(rest, ")") ||
		len(name)+end < len(pseudo) {
		return n, false
	}
	for rest, more := strings.TrimSuffix(rest, ")"), true; more; {
		var alternative string
		alternative, rest, more = CutOutside(rest, ",")
		c := compileChain(alternative)
		if n.alternatives = append(n.alternatives, c); c == nil {
			return n, false
		}
	}
	return n, true
}

// A chainMatcher matches a chain during one search.
type chainMatcher struct {
	chain   chain
	watch   *unwind.Watch
	reached map[linkAt]bool // whether a link's combinator, starting with this node, finds the link before
	places  map[nthAt]int
}

type linkAt struct {
	link *link
	node *html.Node
}

type nthAt struct {
	fromEnd, ofType bool
	node            *html.Node
}

func (c chain) matcher(watch *unwind.Watch) cascadia.Matcher {
	return &chainMatcher{c, watch, map[linkAt]bool{}, map[nthAt]int{}}
}

func (m *chainMatcher) Match(n *html.Node) bool { return m.match(len(m.chain)-1, n) }

func (m *chainMatcher) match(i int, n *html.Node) bool {
	if n.Type != html.ElementNode || !m.chain[i].compound.Match(n) {
		return false
	}
	for _, series := range m.chain[i].nths {
		steps := m.place(series, n) - series.b
		if steps != 0 && (series.a == 0 || steps%series.a != 0 || steps/series.a < 0) {
			return false
		}
	}
	for _, inner := range m.chain[i].nested {
		if !m.holds(inner, n) {
			return false
		}
	}
	return i == 0 || m.reaches(i, n)
}

func (m *chainMatcher) holds(inner nested, n *html.Node) bool {
	within := *m
	matches := func(n *html.Node) bool {
		m.watch.Check()
		for _, within.chain = range inner.alternatives {
			if within.Match(n) {
				return true
			}
		}
		return false
	}
	if inner.name == "not" {
		return !matches(n)
	}
	for d := n.FirstChild; d != nil; {
		if d.Type == html.ElementNode && matches(d) {
			return true
		} else if inner.name == "haschild" {
			d = d.NextSibling
		} else {
			d = dom.Following(d, n)
		}
	}
	return false
}

func (m *chainMatcher) reaches(i int, from *html.Node) (found bool) {
	combinator := m.chain[i].combinator
	back := func(n *html.Node) *html.Node {
		if combinator == ' ' || combinator == '>' {
			return n.Parent
		}
		return siblingElement(n, false)
	}
	last := from
	for n := back(from); n != nil; n = back(n) {
		var known bool
		if found, known = m.reached[linkAt{&m.chain[i], n}]; known {
			break
		}
		m.watch.Check()
		if last, found = n, m.match(i-1, n); found || combinator == '>' || combinator == '+' {
			break
		}
	}
	for n := from; n != last; {
		n = back(n)
		m.reached[linkAt{&m.chain[i], n}] = found
	}
	return found
}

// place counts from 1. It notes the places of the siblings that it passes.
func (m *chainMatcher) place(series nth, n *html.Node) int {
	var unknown []*html.Node
	place := 0
	for s := n; s != nil && place == 0; s = siblingElement(s, series.fromEnd) {
		if !series.ofType || s.Data == n.Data {
			if place = m.places[nthAt{series.fromEnd, series.ofType, s}]; place == 0 {
				unknown = append(unknown, s)
			}
		}
	}
	place += len(unknown)
	for i, s := range unknown {
		m.places[nthAt{series.fromEnd, series.ofType, s}] = place - i
	}
	return place
}

func siblingElement(n *html.Node, next bool) *html.Node {
	for {
		if next {
			n = n.NextSibling
		} else {
			n = n.PrevSibling
		}
		if n == nil || n.Type == html.ElementNode {
			return n
		}
	}
}
