package extract

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
)

// A number is the one number in a text.
type number struct {
	value         string // in JSON's notation, without an exponent
	before, after string // the rest of the text, without the sign
}

var (
	errNoNumber = errors.New("there is no number in it")
	errSeveral  = ambiguous("it has more than one number", "pick one with a re tag", selectLess)
	errSign     = ambiguous("it may be meant as negative", "pick the number with a re tag", selectLess)
	errGrouping = errors.New("its digits are not grouped as those of a number")

	scientific = regexp.MustCompile(`^[-+]?\d+(\.\d+)?[eE][-+]?\d{1,3}$`)
	euroCents  = regexp.MustCompile(`(\d) ?€ ?(\d\d)$`)
)

// numberIn is [locale.parseNumber] with what the match knows besides its text.
func (l locale) numberIn(text string, match spider.Selection) (number, error) {
	if page.Selection(match).IsNumber() {
		l.decimal = '.'
	}
	if machineValue(peek(match)) != "" {
		return l.machineNumber(text, match.VisibleText())
	}
	if splitsDigits(peek(match)) {
		return number{}, fmt.Errorf("%w: its digits are in separate elements, as raised cents or a footnote are; "+
			"select one, or join them with XPath's concat", ErrAmbiguous)
	}
	return l.parseNumber(text)
}

// splitsDigits reports whether digits meet across a tag, as in 19<sup>99</sup>.
func splitsDigits(root *html.Node) bool {
	previous := ""
	for n := root; n != nil; {
		if n != root && dom.IsHidden(n) {
			n = dom.After(n, root)
			continue
		}
		if n.Type == html.TextNode && n.Data != "" {
			if unicode.IsDigit(lastRune(previous)) && unicode.IsDigit(firstRune(n.Data)) {
				return true
			}
			previous = n.Data
		}
		n = dom.Following(n, root)
	}
	return false
}

// parseNumber reads the one number in a text, such as "In stock (22 available)" or "-1.234,50 €".
func (l locale) parseNumber(text string) (n number, err error) {
	if n, ok := plainNumber(text); ok {
		return n, nil
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || r < ' ' }) {
		text = strings.Map(plainRune, text)
	}
	if strings.ContainsAny(text, "eE") && scientific.MatchString(text) {
		exact, _ := new(big.Rat).SetString(text)
		decimals, _ := exact.FloatPrec()
		return number{value: exact.FloatString(decimals)}, nil
	}
	if strings.Contains(text, "€") && isDigit(lastRune(text)) {
		text = euroCents.ReplaceAllString(text, "$1,$2 €") // 12€50
	}
	start, end := findDigits(text)
	if start < 0 {
		return n, errNoNumber
	}
	n.before, n.after = text[:start], text[end:]
	if strings.ContainsFunc(n.after, isDigit) || unicode.IsNumber(firstRune(strings.TrimLeft(n.after, " .,"))) {
		return n, errSeveral
	}
	if strings.HasPrefix(n.after, ",-") || strings.HasPrefix(n.after, ".-") { // no cents, as in 1.000,-
		l.decimal = n.after[0]
	}
	if n.value, err = l.joinDigits(text[start:end]); err != nil {
		return n, err
	}
	if err := cmp.Or(n.checkScale(), n.checkSign()); err != nil {
		return n, err
	}
	if n.takeMinus() && strings.Trim(n.value, "0.") != "" {
		n.value = "-" + n.value
	}
	return n, nil
}

// plainNumber is a short cut for the commonest forms, 22 and £51.77.
func plainNumber(text string) (n number, ok bool) {
	n.value = strings.TrimLeft(text, "$£€")
	n.before = text[:len(text)-len(n.value)]
	whole, fraction, hasPoint := strings.Cut(n.value, ".")
	return n, whole != "" && countDigits(whole) == len(whole) && (whole[0] != '0' || len(whole) == 1) &&
		(!hasPoint || len(fraction) == 2 && countDigits(fraction) == 2)
}

// plainRune maps the digits, signs and separators of all scripts to ASCII, but for the Arabic decimal separator, which
// is never ambiguous.
func plainRune(r rune) rune {
	switch {
	case unicode.IsDigit(r):
		zero := r // Unicode keeps each script's digits in a run of ten
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case unicode.IsSpace(r):
		return ' '
	case r == '−', unicode.Is(unicode.Pd, r):
		return '-'
	case r == '’', r == 'ʼ', r == '´', r == '٬':
		return '\''
	case '！' <= r && r <= '～': // full-width forms
		return r - '！' + '!'
	case unicode.Is(unicode.Cf, r): // direction marks and the like
		return -1
	}
	return r
}

const arabicDecimal = "٫"

// findDigits returns the bounds of the first run of digits and the separators between them, or -1.
func findDigits(text string) (start, end int) {
	if start = strings.IndexFunc(text, isDigit); start < 0 {
		return -1, -1
	}
	for end = start; ; {
		end += countDigits(text[end:])
		separator, size := utf8.DecodeRuneInString(text[end:])
		following := countDigits(text[end+size:])
		joins := strings.ContainsRune(".,'"+arabicDecimal, separator) || separator == ' ' && following == 3
		if following == 0 || !joins {
			break
		}
		end += size
	}
	// The point in $.99 is a decimal one, and those in Rs.499 and in ...5 are not.
	if start > 0 && (text[start-1] == '.' || text[start-1] == ',') {
		if r := lastRune(text[:start-1]); !unicode.IsLetter(r) && !unicode.IsMark(r) && !strings.ContainsRune("./₨₹", r) {
			start--
		}
	}
	return start, end
}

// joinDigits returns a run of digits without its grouping, and with a point for any decimal separator.
func (l locale) joinDigits(run string) (string, error) {
	whole, fraction, found := strings.Cut(run, arabicDecimal)
	if last := strings.LastIndexAny(run, ".,"); !found && last >= 0 && strings.IndexByte(run, run[last]) == last {
		whole, fraction = run[:last], run[last+1:]
		mayGroup := len(fraction) == 3 && 0 < last && last <= 3 && countDigits(whole) == last && whole[0] != '0'
		if mayGroup && l.decimal == 0 {
			return "", ambiguous(fmt.Sprintf("%q may group thousands or start decimals", run[last]),
				`add a tag such as locale:"en"`, "give a locale, such as en or de")
		}
		if mayGroup && l.decimal != run[last] {
			whole, fraction = run, ""
		}
	}
	if countDigits(fraction) < len(fraction) {
		return "", errGrouping
	}
	if digits := countDigits(whole); digits < len(whole) {
		groups := strings.Split(whole, whole[digits:digits+1])
		if !areGroups(groups) {
			return "", errGrouping
		}
		whole = strings.Join(groups, "")
	}
	if whole = cmp.Or(strings.TrimLeft(whole, "0"), "0"); fraction == "" {
		return whole, nil
	}
	return whole + "." + fraction, nil
}

// areGroups reports whether digits are grouped in threes or, as in India, in twos before a last three.
func areGroups(groups []string) bool {
	inner := len(groups[1])
	for i, group := range groups {
		fits := len(group) == inner && (inner == 2 || inner == 3)
		switch i {
		case 0:
			fits = group != "" && len(group) <= inner && group[0] != '0'
		case len(groups) - 1:
			fits = len(group) == 3
		}
		if !fits || countDigits(group) < len(group) {
			return false
		}
	}
	return true
}

func countDigits(s string) int { return len(s) - len(strings.TrimLeftFunc(s, isDigit)) }
func isDigit(r rune) bool      { return '0' <= r && r <= '9' }

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func lastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}
