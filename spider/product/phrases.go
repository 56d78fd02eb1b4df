package product

import (
	"slices"
	"strings"
	"unicode"
)

// phrases are a set of them, in lower case and with one space between words.
type phrases struct {
	all      map[string]bool
	unspaced []string // in scripts that put no space between words
}

// maxPhrase is the most words in a phrase, and maxLabel the length in bytes of the longest text that is searched.
const (
	maxPhrase = 5
	maxLabel  = 100
)

func phrasesOf(list string) phrases {
	p := phrases{all: map[string]bool{}}
	for phrase := range strings.SplitSeq(list, ",") {
		if phrase = normal(phrase); strings.ContainsFunc(phrase, isUnspaced) {
			p.unspaced = append(p.unspaced, phrase)
		}
		p.all[phrase] = true
	}
	return p
}

// normal returns a text in lower case, with one space in place of each run of punctuation and space.
func normal(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	gap := false
	for _, r := range text {
		if isBreak(r) {
			gap = out.Len() > 0
			continue
		}
		if gap {
			out.WriteByte(' ')
		}
		gap = false
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// has reports whether a normal text is one of the phrases.
func (p phrases) has(text string) bool { return p.all[text] }

// starts reports whether a normal text starts with one.
func (p phrases) starts(text string) bool {
	for end, words := 0, 0; end < len(text) && words < maxPhrase; words++ {
		if next := strings.IndexByte(text[end+1:], ' '); next >= 0 {
			end += 1 + next
		} else {
			end = len(text)
		}
		if p.all[text[:end]] {
			return true
		}
	}
	return text != "" && text[0] >= 0xE0 &&
		slices.ContainsFunc(p.unspaced, func(phrase string) bool { return strings.HasPrefix(text, phrase) })
}

// in reports whether a normal text has one in it.
func (p phrases) in(text string) bool {
	if strings.ContainsFunc(text, isUnspaced) &&
		slices.ContainsFunc(p.unspaced, func(phrase string) bool { return strings.Contains(text, phrase) }) {
		return true
	}
	for more := true; more; _, text, more = strings.Cut(text, " ") {
		if p.starts(text) {
			return true
		}
	}
	return false
}

// mean returns a hint if a normal text has one of the phrases in it.
func (p phrases) mean(h hint, text string) hint {
	if p.in(text) {
		return h
	}
	return 0
}
