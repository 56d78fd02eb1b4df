package product

import (
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/internal/dom"
)

// leastSKU is the least score of a SKU. One source that calls it so is enough, but a hint needs it to be shown too.
const leastSKU = 2.5

// A code may be the SKU.
type code struct {
	text    string
	score   float64
	isShown bool
}

// A ballot has the codes in the order in which they were named.
type ballot struct {
	codes  []*code
	byText map[string]*code
}

// vote counts once for each code that a source names.
func (b *ballot) vote(weight float64, source ...string) {
	for i, text := range source {
		if isCodeLike(text) && !slices.Contains(source[:i], text) {
			if b.byText[text] == nil {
				b.byText[text] = &code{text: text}
				b.codes = append(b.codes, b.byText[text])
			}
			b.byText[text].score += weight
		}
	}
}

// sku returns the shop's code for the product that most sources agree on. Of variants, it is one that has the price.
func (e *evidence) sku(price candidate) (best code) {
	for _, c := range e.ballot(price).codes {
		if c.score >= leastSKU && c.score > best.score {
			best = *c
		}
	}
	return best
}

func (e *evidence) ballot(price candidate) ballot {
	b := ballot{byText: map[string]*code{}}
	var declared, variants, ids []string
	for _, c := range append(slices.Clone(e.declared), e.loose) {
		declared, ids = append(declared, unlabelled(c.sku)), append(ids, unlabelled(c.id))
		for _, o := range c.offers {
			if o.amount == price.amount || len(c.offers) == 1 {
				declared = append(declared, unlabelled(o.sku))
			} else {
				variants = append(variants, o.sku)
			}
		}
	}
	b.vote(3, declared...)
	inData := []string{e.card.sku, e.skuInAttribute()}
	if len(b.codes) == 0 {
		for _, c := range e.state() {
			inData = append(inData, c.sku)
		}
		inData = append(inData, e.onlySKUInScripts())
	}
	labelled := e.labelled(skuField, func(value string) bool { return isCodeLike(value) && hasDigit(value) })
	b.vote(2.5+e.nearTitle(labelled.at), labelled.text)
	b.vote(2.5, append(inData, ids...)...)
	b.vote(1.5, append(variants, e.skuByClass())...)
	for _, code := range codesInURL(e.root.URL(), e.canonical) {
		if slices.ContainsFunc(e.values, func(v value) bool { return v.text == code }) {
			b.vote(3, code)
		} else if b.byText[code] != nil || e.isInScript(code) {
			b.vote(2.5, code)
		} else if len(code) > 5 && !slices.Contains(wordingOf(e.name()), strings.ToLower(code)) {
			b.vote(1.5, code)
		}
	}
	for i := 0; i < len(e.texts) && len(b.codes) > 0; i++ {
		text := e.texts[i].text
		text = text[max(len(text)-maxCode-1, 0):]
		if c := b.byText[trimValue(text[strings.LastIndexAny(text, " :#")+1:])]; c != nil && !c.isShown {
			c.score, c.isShown = c.score+1, true
		}
	}
	return b
}

// skuInAttribute returns the SKU nearest to the title that an element carries for scripts or a form.
func (l *layout) skuInAttribute() (code string) {
	best := 0.1
	for _, v := range l.values {
		if hasSuffixFold(v.name, "sku") && hasDigit(v.text) {
			if near := l.nearTitle(l.position(v.element)); near > best && !l.isAside(v.element) {
				code, best = v.text, near
			}
		}
	}
	return code
}

// skuByClass returns the first text near the title whose element is named for a SKU.
func (l *layout) skuByClass() string {
	for t := range l.around(10, 60) {
		if code := trimValue(t.text); isCodeLike(code) && hasDigit(code) && !hasSpace(code) &&
			(l.hints(t.element)|l.hints(l.elements[t.element].parent))&sku != 0 && !l.isAside(t.element) {
			return code
		}
	}
	return ""
}

// scriptSKU matches what follows the letters "ku" in a key such as sku or productSku, and has its value.
var scriptSKU = regexp.MustCompile(`^["']?\s*[:=]\s*["']([\w./-]{3,40})["']`)

// onlySKUInScripts returns the SKU that the scripts name, if they name just one.
func (l *layout) onlySKUInScripts() (only string) {
	for _, script := range l.scripts {
		for before, rest := range occurrences(dom.Text(script), "ku") {
			if !hasSuffixFold(before, "s") {
				continue
			}
			match := scriptSKU.FindStringSubmatch(rest[:min(len(rest), 2*maxCode)])
			if match != nil && hasDigit(match[1]) {
				if only != "" && only != match[1] {
					return ""
				}
				only = match[1]
			}
		}
	}
	return only
}

// unlabelled returns a declared code without the label that a template may have marked up with it.
func unlabelled(code string) string {
	if f, _, value := splitLabel(code); f == skuField && strings.ContainsAny(code, ": #") {
		return trimValue(value)
	}
	return code
}

const maxCode = 40

func isCodeLike(text string) bool {
	return 2 <= len(text) && len(text) <= maxCode && strings.Count(text, " ") <= 2 &&
		!strings.ContainsAny(text, "{}<>$€£,:") &&
		!slices.Contains([]string{"n/a", "null", "undefined", "none", "false"}, strings.ToLower(text))
}

// codesInURL returns the parts of URLs that look like a product's number: mostly digits or capitals, and not few.
func codesInURL(urls ...string) (codes []string) {
	for _, address := range urls {
		parsed, err := url.Parse(address)
		if err != nil {
			continue
		}
		for part := range strings.FieldsFuncSeq(parsed.Path+"?"+parsed.RawQuery, isBreak) {
			if len(part) > 5 && unicode.IsLower(rune(part[0])) { // as in p12345
				part = part[1:]
			}
			if 5 <= len(part) && len(part) <= 20 && hasDigit(part) && !strings.ContainsFunc(part, unicode.IsLower) &&
				!slices.Contains(codes, part) && len(codes) < 4 {
				codes = append(codes, part)
			}
		}
	}
	return codes
}

// isInScript reports whether a script gives a code as the value of something called an id.
func (l *layout) isInScript(code string) bool {
	for _, script := range l.scripts {
		for before := range occurrences(dom.Text(script), code) {
			key := strings.TrimRight(before[max(len(before)-16, 0):], `"' [`)
			if strings.HasSuffix(key, ":") || strings.HasSuffix(key, "=") {
				key = strings.ToLower(strings.TrimRight(key, `"' :=`))
				if strings.HasSuffix(key, "id") || strings.HasSuffix(key, "sku") {
					return true
				}
			}
		}
	}
	return false
}

// occurrences yields the text before each occurrence of a part, from the last one, and all the text after it.
func occurrences(text, part string) iter.Seq2[string, string] {
	return func(yield func(before, after string) bool) {
		for {
			before, after, found := strings.Cut(text, part)
			if !found || !yield(before, after) {
				return
			}
			text = after
		}
	}
}

func hasSuffixFold(text, suffix string) bool {
	return strings.EqualFold(text[max(len(text)-len(suffix), 0):], suffix)
}
