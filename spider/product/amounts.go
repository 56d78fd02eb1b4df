package product

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/currency"
)

// A shownPrice is an amount of money in the page's text.
type shownPrice struct {
	amount        json.Number
	currency      string
	first, last   int    // the texts that it is in
	before, after string // the rest of those
	hints         hint   // see [layout.hintsOfPrice]
}

// maxPriced is the length in bytes beyond which a text is prose, and its amounts are no product's price.
const maxPriced = 120

// findPrices finds the numbers that have a currency beside them, or stand alone in an element named for a price.
func (l *layout) findPrices() {
	for i := 0; i < len(l.texts); i++ {
		words := l.texts[i].text
		for end := 0; len(words) <= maxPriced; {
			var start int
			if start, end = nextNumber(words, end); start < 0 {
				break
			}
			if p, ok := l.priceAt(i, start, end); ok {
				l.addPrice(p)
				if p.last > i {
					i = p.last
					break
				}
			}
		}
	}
}

func (l *layout) addPrice(p shownPrice) {
	l.prices = append(l.prices, p)
	for i := l.texts[p.first].element; ; i = l.elements[i].parent {
		switch e := &l.elements[i]; {
		case e.holds&price == 0:
			e.holds, e.amount = e.holds|price, len(l.prices)-1
		case !e.isMixed && l.prices[e.amount].amount != p.amount:
			e.isMixed = true
		default:
			return
		}
	}
}

// nextNumber returns the bounds of the next run of digits and the separators within it, or -1.
func nextNumber(text string, from int) (start, end int) {
	if start = strings.IndexFunc(text[from:], unicode.IsDigit); start < 0 {
		return -1, -1
	}
	start += from
	for end = start; ; {
		end = len(text) - len(strings.TrimLeftFunc(text[end:], unicode.IsDigit))
		separator, size := utf8.DecodeRuneInString(text[end:])
		rest := text[end+size:]
		digits := utf8.RuneCountInString(rest[:len(rest)-len(strings.TrimLeftFunc(rest, unicode.IsDigit))])
		if digits == 0 || !strings.ContainsRune(".,'’٫٬", separator) && (!unicode.IsSpace(separator) || digits != 3) {
			return start, end
		}
		end += size
	}
}

// priceAt reads the number at some bounds in a text, with the cents and the currency that other elements may hold.
func (l *layout) priceAt(i, start, end int) (shownPrice, bool) {
	words := l.texts[i].text
	number := words[start:end]
	p := shownPrice{first: i, last: i, before: strings.TrimSpace(words[:start]), after: strings.TrimSpace(words[end:])}
	if strings.HasPrefix(p.after, "%") {
		return p, false
	}
	if cents, last, rest := l.centsAfter(i, number, p.after); cents != "" {
		number, p.last, p.after = strings.Map(keepDigit, number)+"."+cents, last, rest
	}
	before, after := p.before, strings.TrimLeft(p.after, ".,-– ")  // as in 499,- kr
	if strings.HasPrefix(words[end:], "-") && !hasSpace(p.after) { // as in a model's name
		after = p.after[:1]
	}
	if start, end := nextNumber(after, 0); start == 0 && strings.IndexAny(p.after, "-–") == 0 { // 5 – 7 €
		after = strings.TrimSpace(after[end:])
	}
	if before == "" && l.isBeside(i-1, i) && !strings.ContainsFunc(l.texts[i-1].text, unicode.IsDigit) {
		before = l.texts[i-1].text
	}
	if after == "" && l.isBeside(p.last+1, i) && !strings.ContainsFunc(l.texts[p.last+1].text, unicode.IsDigit) {
		after = l.texts[p.last+1].text
	}
	if p.currency = currencyBeside(before, after); p.currency == "" {
		e := l.texts[i].element
		isAlone := len(p.before) <= 3 && (len(after) <= 8 || p.after == "") // but for a sign that is not known
		if !isAlone || (l.hints(e)|l.hints(l.elements[e].parent))&price == 0 {
			return p, false
		}
	}
	p.amount = amountIn(number, p.currency)
	return p, p.amount != ""
}

func hasSpace(text string) bool { return strings.ContainsFunc(text, unicode.IsSpace) }

func keepDigit(r rune) rune {
	if unicode.IsDigit(r) {
		return r
	}
	return -1
}

// isBeside reports whether a text is a short one in the same small element as another.
func (l *layout) isBeside(i, other int) bool { return l.sizeAround(i, other) > 0 }

// sizeAround returns how many texts that element has, or 0.
func (l *layout) sizeAround(i, other int) int {
	if i < 0 || i >= len(l.texts) || len(l.texts[i].text) > 32 {
		return 0
	}
	e := &l.elements[l.texts[other].element]
	for level := 0; level < 5 && e.end-e.start <= 10; level++ {
		if e.start <= i && i < e.end {
			return e.end - e.start
		}
		e = &l.elements[e.parent]
	}
	return 0
}

// centsAfter finds the cents of 19<sup>99</sup>, the text that they are in, and what follows them. A separator or the
// currency may come between.
func (l *layout) centsAfter(i int, whole, after string) (cents string, last int, rest string) {
	isJoint := func(text string) bool { return text == "" || text == "." || text == "," || text == "€" }
	if at := strings.LastIndexAny(whole, ".,"); at >= 0 && len(whole)-at != 4 || !isJoint(after) {
		return "", i, ""
	}
	if last = i + 1; l.isBeside(last, i) && isJoint(l.texts[last].text) {
		after += l.texts[last].text
		last++
	}
	if !l.isBeside(last, i) {
		return "", i, ""
	}
	next := strings.TrimLeft(l.texts[last].text, ".,€ ")
	if start, end := nextNumber(next, 0); start != 0 || end != 2 || strings.Contains(next, "%") ||
		after == "€" && strings.Contains(next, "€") {
		return "", i, ""
	}
	rest = strings.TrimSpace(next[2:])
	unit, _, _ := strings.Cut(rest, "/")
	if hasWord(strings.TrimSpace(unit)) ||
		l.elements[l.texts[i].element].marks != l.elements[l.texts[last].element].marks {
		return "", i, "" // such as "12 reviews", or a former price
	}
	if strings.Contains(after+l.texts[last].text, "€") {
		rest = "€"
	}
	return next[:2], last, rest
}

// currencyBeside returns the currency in the word before a number or the one after it, a code rather than a sign.
func currencyBeside(before, after string) string {
	code, shared := currency.Unspaced(before, after)
	if i := strings.LastIndexFunc(before, unicode.IsSpace); i >= 0 {
		before = strings.TrimSpace(before[i:])
	}
	if i := strings.IndexFunc(after, func(r rune) bool { return unicode.IsSpace(r) || r == '/' }); i >= 0 {
		after = after[:i]
	}
	for _, word := range []string{before, after} {
		if nearCode, nearSign := currency.Of(word); nearCode == "" || strings.Contains(commonCodes, nearCode) {
			code, shared = cmp.Or(code, nearCode), cmp.Or(shared, nearSign)
		}
	}
	return cmp.Or(code, shared)
}

// commonCodes leaves out the currencies whose codes are far more often words or parts of a model's name.
const commonCodes = "AED ARS AUD AZN BAM BDT BGN BHD BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DZD EGP EUR GBP GHS " +
	"HKD HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LKR MDL MKD MXN MYR NGN NOK NPR NZD OMR PHP PKR " +
	"PLN QAR RON RSD RUB SAR SEK SGD THB TND TRY TWD TZS UAH UGX USD UYU UZS VND XAF XOF ZAR"

// amountIn reads a number as an amount of a currency, in which 1.234 has thousands unless that has three decimals. It
// is empty for zero, which stands for a price that is not known.
func amountIn(number, code string) json.Number {
	p, err := extract.ParsePrice(number, "")
	if errors.Is(err, extract.ErrAmbiguous) {
		if currency.Decimals(code) == 3 {
			number += "0"
		} else {
			number = strings.Map(keepDigit, number)
		}
		p, err = extract.ParsePrice(number, "")
	}
	if err != nil || p.Float() <= 0 {
		return ""
	}
	if strings.Contains(string(p.Amount), ".") {
		return json.Number(strings.TrimSuffix(strings.TrimRight(string(p.Amount), "0"), "."))
	}
	return p.Amount
}

// firstAmount returns the first number in a text that has a currency beside it.
func firstAmount(text string) json.Number {
	text = text[:min(len(text), maxTitle)]
	for start, end := nextNumber(text, 0); start >= 0; start, end = nextNumber(text, end) {
		if code := currencyBeside(strings.TrimSpace(text[:start]), strings.TrimSpace(text[end:])); code != "" {
			return amountIn(text[start:end], code)
		}
	}
	return ""
}

// amountOf reads the amount that a page states for machines. It leaves an ambiguous one as it is.
func amountOf(text string) json.Number {
	start, end := nextNumber(text, 0)
	if start < 0 || len(text) > maxPriced {
		return ""
	} else if amount := json.Number(text[start:end]); isAmbiguous(amount) {
		return amount
	}
	return amountIn(text[start:end], "")
}

// isAmbiguous is true of such as 1.234. Its point is a decimal one by the standards, but templates also copy the number
// for people there.
func isAmbiguous(amount json.Number) bool {
	if len(amount) < 5 || amount[len(amount)-4] != '.' {
		return false
	}
	_, err := extract.ParsePrice(string(amount), "")
	return errors.Is(err, extract.ErrAmbiguous)
}

// settled returns the amount of an offer that the page does not show, or "" if its currency leaves it ambiguous.
func (o offer) settled() json.Number {
	switch {
	case !isAmbiguous(o.amount):
		return o.amount
	case currency.Decimals(o.currency) == 2:
		return ""
	}
	return amountIn(string(o.amount), o.currency)
}
