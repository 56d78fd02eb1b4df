package suggest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/internal/dom"
)

// reader returns a function that reads a match as a type, and spells equal values alike. It gives "" for a blank match
// and for one that is not of the type. Markup counts by its text.
func (p *page) reader(typ extract.Type) func(spider.Selection) string {
	if typ == extract.AsText || typ == extract.AsHTML || typ == extract.AsMarkdown {
		return func(match spider.Selection) string { return dom.CollapseSpace(match.String()) }
	}
	r, _ := extract.NewReader(typ, extract.Locale(p.locale)) // both have been checked
	return func(match spider.Selection) string {
		value, _ := r.Read(match)
		switch v := value.(type) {
		case nil:
			return ""
		case json.Number:
			return withoutZeros(v)
		case extract.Price:
			return withoutZeros(v.Amount)
		case time.Time:
			return strings.TrimSuffix(v.Format(time.DateTime), " 00:00:00")
		default:
			return dom.CollapseSpace(fmt.Sprint(v))
		}
	}
}

func withoutZeros(n json.Number) string {
	if !strings.Contains(n.String(), ".") {
		return n.String()
	}
	return strings.TrimSuffix(strings.TrimRight(n.String(), "0"), ".")
}

var cents = regexp.MustCompile(`(?:^|[^\d.,])\d[\d.,]*([.,])\d\d(?:$|[^\d.,])`)

// localeOfPrices returns the page's language, unless its amounts have another decimal sign than that language has.
func (p *page) localeOfPrices() string {
	votes := map[string]int{}
	for _, e := range p.inOrder {
		if e.ownLetter && e.letters < 40 {
			if match := cents.FindStringSubmatch(dom.Text(e.Node)); match != nil {
				votes[match[1]]++
			}
		}
	}
	var seen string
	if votes["."] > votes[","] {
		seen = "en"
	} else if votes[","] > votes["."] {
		seen = "de"
	}
	thousand := func(locale string) json.Number {
		price, _ := extract.ParsePrice("1,234", locale)
		return price.Amount
	}
	lang := p.res.Attr("html", "lang")
	if thousand(lang) != "" && thousand(lang) == thousand(cmp.Or(seen, lang)) {
		return lang
	}
	return seen
}
