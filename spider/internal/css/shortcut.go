package css

import (
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/trawl/trawl/spider/internal/skim"
)

// A shortcut is what a [skim.Outline] can do for one alternative of a CSS selector.
type shortcut struct {
	keys        []Key // the innermost first
	isLone      bool  // it matches an element by its start tag alone, and takes no text nodes
	readsAround bool  // it may look into other elements than its matches
	readsBeside bool  // it may look at the attributes of siblings
	isFlat      bool  // all that it names are siblings
	byHref      bool  // it picks a or area elements by nothing but their href
	bySrc       bool  // it takes the src of every frame or of every iframe
}

// A Key is a kind of element that each match of a selector is, or lies in.
type Key struct {
	skim.Key
	cascadia.Matcher
}

var (
	linkByHref  = regexp.MustCompile(`^(a|area)(\[href([$^*]?=[^][\\]*)?\])*$`)
	looksInside = regexp.MustCompile(`(?i):(has|contains|matches|empty)`)
	siblingSign = regexp.MustCompile(`\+|~[^=]`)
	inBrackets  = regexp.MustCompile(`(?s)\(.*\)`)

	tagName    = regexp.MustCompile(`^[a-zA-Z][\w-]*`)
	simplePart = regexp.MustCompile(`^(?:[.#]([\w-]+)|\[\s*([\w-]+)\s*(?:[~|^$*]?=\s*("[^"]*"|'[^']*'|[\w-]+)\s*)?\])`)
	word       = regexp.MustCompile(`[\w-]+`)
)

func shortcutFor(elements string, c choice) (s shortcut) {
	s.byHref = linkByHref.MatchString(elements) && !c.text && (c.attr == "" || c.attr == "href")
	s.bySrc = (elements == "frame" || elements == "iframe") && c.attr == "src" && !c.deep
	if strings.ContainsAny(elements, "\\\x00") || strings.Contains(elements, "/*") {
		s.readsAround = true // for all that we can tell
		return s
	}
	s.readsBeside, s.isFlat = siblingSign.MatchString(elements), true
	for rest := strings.TrimSpace(elements); rest != ""; {
		compound, combinator, next := cutCompound(rest)
		simple, _, hasPseudo := CutOutside(compound, ":")
		if matcher, err := cascadia.Parse(simple); err == nil && combinator != '+' && combinator != '~' {
			s.keys = slices.Insert(s.keys, 0, Key{keyOf(simple), matcher})
			s.isLone = rest == strings.TrimSpace(elements) && next == "" && !hasPseudo && !c.text
		}
		inner := inBrackets.FindString(compound)
		s.isFlat = s.isFlat && (next == "" || combinator == '+' || combinator == '~') && !looksInside.MatchString(inner) &&
			!siblingSign.MatchString(inner)
		if rest = next; rest == "" {
			compound = inner
		}
		s.readsAround = s.readsAround || looksInside.MatchString(compound)
	}
	return s
}

// keyOf reads as much of a compound selector as is plainly written.
func keyOf(compound string) (k skim.Key) {
	name := tagName.FindString(compound)
	rest := strings.TrimPrefix(compound[len(name):], "*")
	if rest == "" || strings.IndexByte(".#[", rest[0]) >= 0 {
		k.Tag = strings.ToLower(name)
	}
	for part := simplePart.FindStringSubmatch(rest); part != nil; part = simplePart.FindStringSubmatch(rest) {
		for _, w := range word.FindAllString(part[1]+part[3], -1) {
			if len(w) > len(k.Word) {
				k.Word = w
			}
		}
		if rest = rest[len(part[0]):]; part[2] != "" {
			k.Attribute = strings.ToLower(part[2])
		}
	}
	return k
}

// Keys returns those of each alternative, any one of which will do. It is nil if the query needs the whole tree.
func (q Query) Keys() (keys [][]Key) {
	for _, c := range q {
		if c.keys == nil || c.readsAround {
			return nil
		}
		keys = append(keys, c.keys)
	}
	return keys
}

// IsLone reports whether the query matches elements by their start tags alone, and takes no text nodes.
func (q Query) IsLone() bool { return len(q) == 1 && q[0].isLone }

// ReadsBeside reports whether a match may depend on the attributes of a sibling, as in .label + span.
func (q Query) ReadsBeside() bool {
	return slices.ContainsFunc(q, func(c choice) bool { return c.readsBeside })
}

// StaysWithin reports whether a search of an element looks outside it only at its ancestors' start tags.
func (q Query) StaysWithin() bool {
	return !slices.ContainsFunc(q, func(c choice) bool { return (c.readsAround || c.readsBeside) && !c.isFlat })
}

// NeedsOnlyLinks reports whether the query picks a and area elements by nothing but their href.
func (q Query) NeedsOnlyLinks() bool {
	return q != nil && !slices.ContainsFunc(q, func(c choice) bool { return !c.byHref })
}

// NeedsOnlyFrames reports whether the query takes the src of every frame or iframe.
func (q Query) NeedsOnlyFrames() bool {
	return q != nil && !slices.ContainsFunc(q, func(c choice) bool { return !c.bySrc })
}
