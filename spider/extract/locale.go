package extract

import (
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A locale settles what a text leaves open, and nothing else: 1,234.5 is the same number in all of them. The zero
// value settles nothing.
type locale struct {
	decimal              byte // . or ,
	dayFirst, monthFirst bool
	language             string
}

func localeNamed(name string) (l locale, err error) {
	if name == "" {
		return l, nil
	}
	parsed, err := language.Parse(name)
	if base, _, _ := parsed.Raw(); err != nil || base.String() == "und" {
		return l, fmt.Errorf("unknown locale %q; write one such as de or en-GB", name)
	}
	if index, _ := language.CompactIndex(parsed); index == 0 {
		return l, fmt.Errorf("no number format is known for locale %q; name a language, such as ja or en-GB", name)
	}
	if l.decimal = '.'; strings.Contains(message.NewPrinter(parsed).Sprintf("%.1f", 1.5), ",") {
		l.decimal = ','
	}
	base, _ := parsed.Base()
	l.language = base.String()
	region, confidence := parsed.Region()
	switch region.String() {
	case "US", "PH":
		l.monthFirst = confidence == language.Exact && base.String() == "en" // English alone may be British
	case "CA", "CN", "JP", "KR", "TW", "HU", "ZA": // both orders occur where the year is not first
	default:
		l.dayFirst = true
	}
	return l, nil
}
