package spider

import "regexp"

type regexpQuery struct{ pattern *regexp.Regexp }

func compileRegexp(pattern string) (query, error) {
	compiled, err := regexp.Compile(pattern)
	return regexpQuery{compiled}, err
}

func (q regexpQuery) each(from Selection, yield func(Selection) bool) {
	var text string
	if from.kind == wholePage {
		text = from.raw()
	} else {
		text = from.String()
	}
	// The first match by itself, because it is often the only one wanted.
	first := q.pattern.FindStringSubmatchIndex(text)
	if first == nil || !yieldGroups(from.page, text, first, yield) {
		return
	}
	for _, match := range q.pattern.FindAllStringSubmatchIndex(text, -1)[1:] {
		if !yieldGroups(from.page, text, match, yield) {
			return
		}
	}
}

// yieldGroups yields the groups that took part in a match, or the whole match if the pattern has none.
func yieldGroups(p *page, text string, bounds []int, yield func(Selection) bool) bool {
	if len(bounds) > 2 {
		bounds = bounds[2:]
	}
	for ; len(bounds) > 0; bounds = bounds[2:] {
		if bounds[0] >= 0 && !yield(p.selectValue(text[bounds[0]:bounds[1]])) {
			return false
		}
	}
	return true
}
