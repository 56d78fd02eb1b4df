package product

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/internal/dom"
)

// A ballot has the codes that may be the SKU, in the order in which they were named.
type ballot struct {
	codes  []string
	scores map[string]float64
}

// vote counts once for each code that a source names.
func (b *ballot) vote(weight float64, source ...string) {
	for i, code := range source {
		if isCodeLike(code) && !slices.Contains(source[:i], code) {
			if b.scores[code] == 0 {
				b.codes = append(b.codes, code)
			}
			b.scores[code] += weight
		}
	}
}

// sku returns the shop's code for the product that most sources agree on. Of variants, it is one that has the price.
func (e *evidence) sku(price candidate) string {
	b, best := e.ballot(price), ""
	for _, code := range b.codes {
		if b.scores[code] > b.scores[best] {
			best = code
		}
	}
	return best
}

func (e *evidence) ballot(price candidate) ballot {
	b := ballot{scores: map[string]float64{}}
	declared, ids := []string{}, []string{}
	for _, c := range append(slices.Clone(e.declared), e.loose) {
		declared, ids = append(declared, c.sku), append(ids, c.id)
		for _, o := range c.offers {
			if o.amount == price.amount || len(c.offers) == 1 {
				declared = append(declared, o.sku)
			}
		}
	}
	b.vote(3, declared...)
	inData := []string{e.card.sku, e.skuInAttribute()}
	if len(b.codes) == 0 {
		for _, c := range e.state() {
			inData = append(inData, c.sku)
		}
	}
	labelled := e.labelled(skuLabels, func(value string) bool { return isCodeLike(value) && hasDigit(value) })
	b.vote(2.5+e.nearTitle(labelled.at), labelled.text)
	b.vote(2.5, append(inData, ids...)...)
	for _, code := range codesInURL(e.root.URL(), e.canonical) {
		if slices.ContainsFunc(e.values, func(v value) bool { return v.text == code }) {
			b.vote(3, code)
		} else if b.scores[code] > 0 || e.isInScript(code) {
			b.vote(2.5, code)
		}
	}
	var shown []string
	for _, t := range e.texts {
		last := t.text[strings.LastIndexAny(t.text, " :#")+1:]
		if len(last) <= maxCode && b.scores[last] > 0 && !slices.Contains(shown, last) {
			shown = append(shown, last)
		}
	}
	b.vote(1, shown...)
	return b
}

// skuInAttribute returns the SKU nearest to the title that an element carries for scripts or a form.
func (l *layout) skuInAttribute() (code string) {
	best := 0.1
	for _, v := range l.values {
		if len(v.name) >= 3 && strings.EqualFold(v.name[len(v.name)-3:], "sku") && hasDigit(v.text) {
			if near := l.nearTitle(l.position(v.element)); near > best && !l.isAside(v.element) {
				code, best = v.text, near
			}
		}
	}
	return code
}

const maxCode = 40

func isCodeLike(text string) bool {
	return 2 <= len(text) && len(text) <= maxCode && strings.Count(text, " ") <= 2 &&
		!strings.ContainsAny(text, "{}<>$€£,:") && !slices.Contains([]string{"n/a", "null", "undefined", "none", "false"}, strings.ToLower(text))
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
		for before, rest, found := strings.Cut(dom.Text(script), code); found; before, rest, found = strings.Cut(rest, code) {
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

// labelled returns the value nearest to the title that follows one of some labels, in the same text or the next.
func (l *layout) labelled(labels phrases, suits func(string) bool) (best text) {
	for i, t := range l.texts {
		if len(t.text) > maxLabel || best.text != "" && l.nearTitle(t.at) <= l.nearTitle(best.at) {
			continue
		}
		label, value := t.text, ""
		if at := strings.IndexAny(label, ":：#"); at >= 0 {
			label, value = label[:at], label[at:]
		} else if at := strings.LastIndexByte(label, ' '); at >= 0 && hasDigit(label[at:]) {
			label, value = label[:at], label[at:]
		}
		if len(label) > maxCode || strings.Count(label, " ") > 3 || !labels.has(normal(label)) {
			continue
		}
		for next := i + 1; trimValue(value) == "" && next < min(i+3, len(l.texts)); next++ {
			value = l.texts[next].text
		}
		if value = trimValue(value); suits(value) && !l.isAside(t.element) {
			best = text{value, t.element, t.at}
		}
	}
	return best
}

func trimValue(value string) string {
	return strings.TrimFunc(value, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune(":：#.|()", r)
	})
}

// gtin returns a barcode's number, if its check digit is right.
func (e *evidence) gtin() string {
	valid := func(text string) string {
		if digits := strings.NewReplacer("-", "", " ", "").Replace(text); isGTIN(digits) {
			return digits
		}
		return ""
	}
	if declared := e.first(func(c claim) string { return valid(c.gtin) }); declared != "" {
		return declared
	}
	return valid(e.labelled(gtinLabels, func(value string) bool { return valid(value) != "" }).text)
}

func isGTIN(digits string) bool {
	sum := 0
	for i, digit := range digits {
		if digit < '0' || digit > '9' {
			return false
		}
		sum += int(digit-'0') * (1 + 2*((len(digits)-i+1)%2))
	}
	return sum > 0 && sum%10 == 0 && slices.Contains([]int{8, 12, 13, 14}, len(digits))
}

func (e *evidence) brand() string {
	isName := func(text string) bool { return text != "" && len(text) <= 60 && !strings.Contains(text, "://") }
	declared := e.first(func(c claim) string {
		if isName(c.brand) {
			return c.brand
		}
		return ""
	})
	if declared != "" {
		return declared
	}
	shown := e.labelled(brandLabels, isName)
	if e.nearTitle(shown.at) < 0.05 || shown.at < e.position(e.title)-5 { // before the title it heads a menu
		return ""
	}
	return shown.text
}

func (e *evidence) image() string {
	link := e.first(func(c claim) string { return c.image })
	if link == "" {
		name := wordingOf(e.name())
		for _, i := range e.images {
			if n := e.elements[i].node; wordingOf(attribute(n, "alt")).likeness(name) >= 0.8 && !e.isAside(i) {
				if link = dom.Source(n); link != "" {
					break
				}
			}
		}
	}
	if link == "" {
		return ""
	}
	absolute, _ := e.root.Resolve(link) // an invalid link is no image
	return absolute
}

func (e *evidence) description() string {
	return e.first(func(c claim) string { return c.description })
}
