package product

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html/atom"
)

// maxTitle is the length in bytes beyond which a text is no name.
const maxTitle = 400

// A wording is the words of a name, sorted. In a script without spaces, each letter is one.
type wording []string

func wordingOf(name string) (words wording) {
	name = strings.ToLower(name[:min(len(name), maxTitle)])
	for word := range strings.FieldsFuncSeq(name, isBreak) {
		if strings.ContainsFunc(word, isUnspaced) {
			words = slices.AppendSeq(words, strings.SplitSeq(word, ""))
		} else {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func isBreak(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < 0x300 || !unicode.IsMark(r))
}

func isUnspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// likeness is the share of their words that two names have in common, from 0 to 1.
func (w wording) likeness(other wording) float64 {
	common := 0
	for _, word := range w {
		if _, found := slices.BinarySearch(other, word); found {
			common++
		}
	}
	return 2 * float64(common) / float64(max(len(w)+len(other), 1))
}

// pageNames returns what the page calls itself in its head.
func (l *layout) pageNames() []wording {
	return []wording{wordingOf(l.documentTitle), wordingOf(l.meta["og:title"])}
}

func bestLikeness(name wording, others []wording) (best float64) {
	for _, other := range others {
		best = max(best, name.likeness(other))
	}
	return best
}

// findTitle picks the heading that is most like the page's own name or, if none is like it, any text that is.
func (l *layout) findTitle(things []thing) {
	names := l.pageNames()
	if len(things) == 1 {
		names = append(names, wordingOf(things[0].name))
	}
	best := 0.0
	consider := func(element int, name string, bonus float64) {
		score := bestLikeness(wordingOf(name), names) + bonus
		if marks := l.elements[element].marks; marks&(hidden|link) != 0 || l.elements[element].holds&link != 0 {
			score -= 0.25
		}
		if name != "" && score > best {
			l.title, best = element, score
		}
	}
	for _, heading := range l.headings {
		bonus := -0.25
		if l.elements[heading].node.DataAtom == atom.H1 {
			bonus = 0.3
		}
		consider(heading, l.textOf(heading), bonus)
	}
	if best > 0.35 {
		return
	}
	for _, t := range l.texts {
		if len(t.text) > 3 && len(t.text) <= len(l.documentTitle)*2 {
			consider(t.element, t.text, -0.3)
		}
	}
}

// name prefers a name for machines that is like the title and no longer, since a heading may have a badge in it.
func (e *evidence) name() string {
	var title string
	if e.title != 0 {
		title = e.textOf(e.title)
	}
	for _, c := range append(slices.Clone(e.declared), e.card) {
		if wordingOf(c.name).likeness(wordingOf(title)) >= 0.7 && len(c.name) <= len(title)+4 {
			return c.name
		}
	}
	return cmp.Or(title, e.first(func(c claim) string { return c.name }))
}
