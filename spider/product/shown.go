package product

import (
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/internal/currency"
)

// scoreShown says how much a price in the text looks like the product's, or else that it is a former one.
func (l *layout) scoreShown(i int) (score float64, isFormer bool) {
	p, h := l.prices[i], l.hintsOfPrice(i)
	if h&struck != 0 || h&former != 0 && (l.undercuts(i-1, i) || l.undercuts(i+1, i)) {
		return 0, true
	}
	at := l.texts[p.first].at
	return 3*l.nearTitle(at) + 1.5*l.nearButton(at) + total(
		sign{h&price != 0, 1.5},
		sign{h&current != 0, 0.5},
		sign{l.undercuts(i, i-1) || l.undercuts(i, i+1), 1},
		sign{h&regular != 0, -0.25},
		sign{h&former != 0, -1},
		sign{h&(other|option) != 0, -3},
		sign{h&hidden != 0, -1.5},
		sign{h&link != 0, -1},
		sign{p.currency == "", -1},
		sign{len(p.before)+len(p.after) > 40, -1.5},
	), false
}

// hintsOfPrice gathers those of a price's label and of the small elements around it that hold no other amount.
func (l *layout) hintsOfPrice(index int) hint {
	p := &l.prices[index]
	if p.hints != 0 {
		return p.hints
	}
	i := l.texts[p.first].element
	p.hints = known | l.elements[i].marks&(link|option|struck) | l.zone(i)&hidden | labelHints(l.labelsOf(*p))
	for level := 0; level < 5 && !l.holdsTitle(i) && l.elements[i].end-l.elements[i].start <= 12; level++ {
		own := l.hints(i)
		if p.hints |= own & price; !l.elements[i].isMixed && (level < 3 || own&price != 0) {
			p.hints |= own & (current | regular | former | struck | other)
		}
		i = l.elements[i].parent
	}
	return p.hints
}

// labelsOf returns the words before and after a price, from its own text or the nearest.
func (l *layout) labelsOf(p shownPrice) (before, after string) {
	before, after = p.before, p.after
	if at := strings.LastIndexFunc(before, unicode.IsDigit); at >= 0 { // an earlier amount has its own label
		before = before[at+1:]
	} else if at := p.first - 1; !hasWord(before) {
		if l.isBeside(at, p.first) && !hasWord(l.texts[at].text) && !hasDigit(l.texts[at].text) {
			at--
		}
		// A badge such as "Free shipping" may stand before a price too, but has no colon and is not set with it.
		if size := l.sizeAround(at, p.first); size > 0 && !hasDigit(l.texts[at].text) &&
			(size <= p.last-at+2 || strings.HasSuffix(l.texts[at].text, ":")) {
			before = l.texts[at].text
		}
	}
	if at := p.last + 1; !hasWord(after) && l.isBeside(at, p.last) && l.texts[at].text[0] == '/' {
		after += l.texts[at].text
	}
	return before, after
}

// undercuts reports whether one price stands beside another that is higher, and looks like its former one.
func (l *layout) undercuts(lower, higher int) bool {
	if min(lower, higher) < 0 || max(lower, higher) >= len(l.prices) {
		return false
	}
	p, q := l.prices[lower], l.prices[higher]
	now, _ := p.amount.Float64()
	then, _ := q.amount.Float64()
	return max(p.first-q.last, q.first-p.last) <= 6 && now < then && then < 10*now &&
		l.hintsOfPrice(lower)&(other|struck) == 0 && l.hintsOfPrice(higher)&(struck|former|regular) != 0
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

// hasWord reports whether a text has more in it than a currency.
func hasWord(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !currency.Is(text) || strings.Contains(text, " ")
}
