package spider

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A cssChain is a selector cut up at its combinators. The library starts afresh at each element, so tr:nth-child(odd),
// h2 ~ p and table:has(th) td would go over all the rows for every row. A chain remembers what it has learnt.
type cssChain []cssLink

type cssLink struct {
	combinator byte         // that leads here from the link before
	compound   cascadia.Sel // without the nths
	nths       []nth
}

// An nth is :nth-child(an+b) or one of its relatives.
type nth struct {
	a, b            int
	fromEnd, ofType bool
}

var (
	looksAround = regexp.MustCompile(`(?i)~[^=]|:has|:contains|:matches|:nth-[a-z-]+\([^)]*[no]`)
	nthSeries   = regexp.MustCompile(`^nth-(last-)?(child|of-type)\(([-+]?)(\d*)n(?:([-+]) ?(\d+))?\)`)
	nthSpelling = strings.NewReplacer("(odd)", "(2n+1)", "(even)", "(2n)", "n +", "n+", "n -", "n-")
)

// chainFor returns the chain of a valid selector, or nil if the library is to match it whole.
func chainFor(selector string) (chain cssChain) {
	if !looksAround.MatchString(selector) || strings.Contains(selector, `\`) || strings.Contains(selector, "/*") {
		return nil
	}
	const combinators = ">+~ \t\r\n\f"
	link := cssLink{}
	for rest := strings.TrimSpace(selector); rest != ""; {
		end := indexOutside(rest, func(s string) bool { return strings.IndexByte(combinators, s[0]) >= 0 })
		if link.compile(rest[:end]) != nil {
			return nil
		}
		chain = append(chain, link)
		next := strings.TrimLeft(rest[end:], combinators)
		link, rest = cssLink{combinator: cmp.Or(strings.TrimSpace(rest[end:len(rest)-len(next)]), " ")[0]}, next
	}
	return chain
}

func (l *cssLink) compile(compound string) (err error) {
	others, rest, more := cutOutside(compound, ":")
	for more {
		var pseudo string
		pseudo, rest, more = cutOutside(rest, ":")
		spelt := nthSpelling.Replace(pseudo)
		if m := nthSeries.FindStringSubmatch(spelt); m != nil && m[0] == spelt {
			a, _ := strconv.Atoi(m[3] + cmp.Or(m[4], "1"))
			b, _ := strconv.Atoi(m[5] + m[6])
			l.nths = append(l.nths, nth{a, b, m[1] != "", m[2] == "of-type"})
		} else {
			others += ":" + pseudo
		}
	}
	l.compound, err = cascadia.Parse(cmp.Or(others, "*"))
	return err
}

// A chainMatcher matches a chain during one search.
type chainMatcher struct {
	chain   cssChain
	reached map[linkAt]bool // whether a link's combinator, starting with this node, finds the link before
	places  map[nthAt]int
}

type linkAt struct {
	link int
	node *html.Node
}

type nthAt struct {
	fromEnd, ofType bool
	node            *html.Node
}

func (c cssChain) matcher() cascadia.Matcher {
	return chainMatcher{c, map[linkAt]bool{}, map[nthAt]int{}}
}

func (m chainMatcher) Match(n *html.Node) bool { return m.match(len(m.chain)-1, n) }

func (m chainMatcher) match(i int, n *html.Node) bool {
	if n.Type != html.ElementNode || !m.chain[i].compound.Match(n) {
		return false
	}
	for _, series := range m.chain[i].nths {
		steps := m.place(series, n) - series.b
		if steps != 0 && (series.a == 0 || steps%series.a != 0 || steps/series.a < 0) {
			return false
		}
	}
	return i == 0 || m.reaches(i, n)
}

func (m chainMatcher) reaches(i int, from *html.Node) (found bool) {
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
		if found, known = m.reached[linkAt{i, n}]; known {
			break
		}
		if last, found = n, m.match(i-1, n); found || combinator == '>' || combinator == '+' {
			break
		}
	}
	for n := from; n != last; {
		n = back(n)
		m.reached[linkAt{i, n}] = found
	}
	return found
}

// place counts from 1. It notes the places of the siblings that it passes.
func (m chainMatcher) place(series nth, n *html.Node) int {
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
