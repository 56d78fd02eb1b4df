package extract

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/trawl/trawl/spider/internal/currency"
)

// This file reads what the text around a number does to its value.

// checkScale refuses a number such as 1.2k, whose digits alone would be far off.
func (n *number) checkScale() error {
	rest := strings.TrimLeft(n.after, " ")
	word := rest[:len(rest)-len(strings.TrimLeftFunc(rest, unicode.IsLetter))]
	scaled := strings.ContainsRune("十百千万萬億亿兆만천억", firstRune(word))
	switch lower := strings.ToLower(word); lower {
	case "m", "b", "t", "l": // or else units
		isMoney := strings.ContainsFunc(n.before+n.after, currency.IsSign)
		scaled = isMoney || word == "M" || word == "B" || word == "m" && rest == n.after
	case "k", "bn", "mn", "mm", "mil", "mio", "mln", "mld", "mrd", "md", "tsd", "tys", "cr", "lac", "lacs", "rb", "jt",
		"ribu", "juta", "bin", "mila", "тыс", "млн", "млрд", "тис", "mill", "tr", "triệu", "nghìn", "ngàn", "tỷ",
		"ألف", "مليون", "هزار", "میلیون":
		scaled = lower != "mm" || word == "MM"
	default:
		for _, stem := range []string{"thousand", "million", "milliard", "millo", "milló", "milio", "milh", "miljo",
			"billion", "trillion", "lakh", "crore", "hundred", "dozen", "тысяч", "миллион", "миллиард"} {
			scaled = scaled || strings.HasPrefix(lower, stem)
		}
	}
	if scaled {
		return ambiguous(fmt.Sprintf("%q may multiply the number", word), "pick the digits with a re tag", selectLess)
	}
	return nil
}

// checkSign refuses the accountants' negatives, 5.00- and ($5.00), which others write without meaning that, and the
// dash in Discount-$5.
func (n *number) checkSign() error {
	before := strings.TrimFunc(n.before, isSpaceOrCurrencySign)
	after := strings.TrimFunc(n.after, isSpaceOrCurrencySign)
	isMoney := strings.ContainsFunc(n.before+n.after, currency.IsSign)
	word, dashed := strings.CutSuffix(before, "-")
	glued := dashed && isMoney && unicode.IsLetter(lastRune(word)) && !currency.Is(lastWord(word))
	enclosed := before == "(" && after == ")" && (isMoney || strings.Contains(n.value, "."))
	if glued || enclosed || after == "-" && n.after[0] == '-' {
		return errSign
	}
	return nil
}

// takeMinus removes a minus sign from before the number or its currency. The dashes in "Tea - 5" and "A-5" are none.
func (n *number) takeMinus() bool {
	lead, between, found := cutLast(n.before, "-")
	if symbol := strings.TrimSpace(between); !found || symbol != "" && !currency.Is(symbol) {
		return false
	}
	switch last := lastWord(lead); {
	case last == "", strings.ContainsRune(":=([~≈", lastRune(last)), currency.Is(last):
	case !strings.HasSuffix(lead, " "), strings.HasPrefix(between, " "):
		return false
	}
	n.before = lead + " " + between
	return true
}

func cutLast(s, separator string) (before, after string, found bool) {
	if i := strings.LastIndex(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return "", s, false
}

func lastWord(s string) string {
	_, word, _ := cutLast(strings.TrimRight(s, " "), " ")
	return word
}
