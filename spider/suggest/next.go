package suggest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/dom"
)

var (
	nextWords = regexp.MustCompile(`(?i)^\W*(go to )?(the )?(next|older|(load|show|view) more|weiter|nächste|suivante?|siguiente|` +
		`próxim[ao]|successiv[ao]|volgende|następna|далее|следующая|次へ|次のページ|下一页|다음)( (page|posts|entries|results|products|seite))?\W*$`)
	nextArrow = regexp.MustCompile(`^[›→>»]$`)
	pageInURL = regexp.MustCompile(`(?i)(\b|_)(p|pg|page\w*|start|offset|after|before|cursor|from|skip)(=|[/-]?\d)`)
)

// next returns a selector for the link to the list's next page, or "". A link says so by its rel, its words or its
// class, or else it follows the current page's number.
func (p *page) next() string {
	for _, selector := range []string{"a[rel~='next']", "link[rel~='next']"} {
		if p.onlyLink(selector) != "" {
			return selector
		}
	}
	for _, isNext := range []func(*html.Node) bool{saysNext, followsCurrent} {
		for _, e := range p.inOrder {
			if !dom.IsLink(e.Node) || e.letters > 40 || !isNext(e.Node) {
				continue
			}
			url := first(p.res.Root().At(e.Node).Links(""))
			if url == p.res.URL || !pageInURL.MatchString(url) && !nextWords.MatchString(dom.CleanText(e.Node, false)) {
				continue
			}
			for _, c := range nextSelectors(e.Node) {
				if url != "" && p.onlyLink(c.selector) == url {
					return c.selector
				}
			}
		}
	}
	return ""
}

// onlyLink returns the URL that all of a selector's matches lead to, or "".
func (p *page) onlyLink(selector string) string {
	if urls := slices.Collect(p.res.Links(selector)); len(urls) == 1 && urls[0] != p.res.URL {
		return urls[0]
	}
	return ""
}

func saysNext(link *html.Node) bool {
	label, _ := dom.Attr(link, "aria-label")
	title, _ := dom.Attr(link, "title")
	text := dom.CleanText(link, false)
	classes := strings.Join(append(classesOf(link), classesOf(link.Parent)...), " ")
	return slices.ContainsFunc([]string{text, label, title}, nextWords.MatchString) || nextArrow.MatchString(text) ||
		slices.Contains(wordsOf(classes), "next")
}

func followsCurrent(link *html.Node) bool {
	number, err := strconv.Atoi(dom.CleanText(link, false))
	before, _ := neighbour(link)
	return err == nil && before != nil && dom.CleanText(before, false) == strconv.Itoa(number-1) && number == 2
}

// neighbour returns the entry before a link's in a pager, and the link's own.
func neighbour(link *html.Node) (before, own *html.Node) {
	if own = link; position(link) == 1 {
		own = link.Parent
	}
	for before = own.PrevSibling; before != nil && before.Type != html.ElementNode; {
		before = before.PrevSibling
	}
	return before, own
}

// nextSelectors has none by position, since a pager's entries move from page to page.
func nextSelectors(link *html.Node) []candidate {
	if before, own := neighbour(link); followsCurrent(link) {
		var candidates []candidate
		marks := slices.DeleteFunc(classesOf(before), func(class string) bool { return slices.Contains(classesOf(own), class) })
		for i := range marks {
			marks[i] = "." + marks[i]
		}
		for _, mark := range append(marks, "[aria-current]") {
			selector := mark + " + a"
			if own != link {
				selector = mark + " + " + tagOf(own) + " a"
			}
			candidates = append(candidates, candidate{selector: selector},
				candidate{selector: stepsOf(own.Parent, "pag")[0].selector + " > " + selector})
		}
		return candidates
	}
	candidates := slices.DeleteFunc(selectorsFor(link, nil, "next"), func(c candidate) bool {
		return !hasWord(c.selector, "next") && !hasWord(c.selector, "more")
	})
	for _, name := range []string{"aria-label", "title"} {
		if value, _ := dom.Attr(link, name); nextWords.MatchString(value) && !strings.ContainsAny(value, `'\`) {
			candidates = append(candidates, candidate{"a[" + name + "='" + value + "']", riskStem})
		}
	}
	if text := dom.CleanText(link, false); text != "" && !strings.ContainsAny(text, `'\`) {
		candidates = append(candidates, candidate{"xpath://a[normalize-space()='" + text + "']", riskLabel})
	}
	return byRisk(candidates)
}
