package css

import (
	"cmp"
	"strings"
)

// CutOutside is strings.Cut at the first sep that is outside quotes, brackets and escapes.
func CutOutside(s, sep string) (before, after string, found bool) {
	i := indexOutside(s, func(rest string) bool { return strings.HasPrefix(rest, sep) })
	return s[:i], strings.TrimPrefix(s[i:], sep), i < len(s)
}

// cutCompound cuts a selector at its first combinator, which at the end is given as a space.
func cutCompound(selector string) (compound string, combinator byte, rest string) {
	const combinators = ">+~ \t\r\n\f"
	end := indexOutside(selector, func(s string) bool { return strings.IndexByte(combinators, s[0]) >= 0 })
	rest = strings.TrimLeft(selector[end:], combinators)
	return selector[:end], cmp.Or(strings.TrimSpace(selector[end:len(selector)-len(rest)]), " ")[0], rest
}

// indexOutside returns the first place outside quotes, brackets and escapes that is wanted, or else len(s).
func indexOutside(s string, wanted func(rest string) bool) int {
	var quote byte
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'':
			quote = c
		case c == '(', c == '[':
			depth++
		case c == ')', c == ']':
			depth--
		case depth == 0 && wanted(s[i:]):
			return i
		}
	}
	return len(s)
}
