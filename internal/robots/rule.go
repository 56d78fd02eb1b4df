package robots

import (
	"slices"
	"strconv"
	"strings"
)

// A rule is an Allow or Disallow line.
type rule struct {
	pattern  string // normalized; * stands for any characters
	anchored bool   // the pattern ended in $
	allow    bool
	literal  int // the length of the pattern up to its first *
	within   int // the nearest earlier rule whose start this one starts with, or -1
}

func newRule(pattern string, allow bool) rule {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	pattern = normalize(pattern, "$")
	start, _, _ := strings.Cut(pattern, "*")
	return rule{pattern: pattern, anchored: anchored, allow: allow, literal: len(start)}
}

func (r rule) start() string { return r.pattern[:r.literal] }

// index sorts rules by their starts and links them, so that a target meets only the few that may match it.
func index(rules []rule) {
	slices.SortFunc(rules, func(a, b rule) int { return strings.Compare(a.start(), b.start()) })
	for i := range rules {
		within := i - 1
		for within >= 0 && !strings.HasPrefix(rules[i].start(), rules[within].start()) {
			within = rules[within].within
		}
		rules[i].within = within
	}
}

// rank orders rules: the longest wins, and Allow wins a tie.
func (r rule) rank() int {
	rank := 2 * len(r.pattern)
	if r.anchored {
		rank += 2
	}
	if r.allow {
		rank++
	}
	return rank
}

// matches takes the first place that fits for each piece between stars, so it never backtracks.
func (r rule) matches(target string) bool {
	piece, pattern, starred := strings.Cut(r.pattern, "*")
	target, ok := strings.CutPrefix(target, piece)
	for ok && starred {
		piece, pattern, starred = strings.Cut(pattern, "*")
		if r.anchored && !starred {
			return strings.HasSuffix(target, piece)
		}
		_, target, ok = strings.Cut(target, piece)
	}
	return ok && (!r.anchored || target == "")
}

// normalize gives patterns and targets one spelling: unreserved characters are never escaped; characters that a URL
// may not hold, and the special ones given, always are; and escapes are in upper case.
func normalize(s, special string) string {
	escaped := func(c byte) bool {
		return !unreserved(c) && (c <= ' ' || c >= 0x7F || strings.IndexByte("\"'<>\\^`{|}", c) >= 0 ||
			strings.IndexByte(special, c) >= 0)
	}
	plain := 0
	for plain < len(s) && s[plain] != '%' && !escaped(s[plain]) {
		plain++
	}
	if plain == len(s) {
		return s
	}
	const hex = "0123456789ABCDEF"
	out := append(make([]byte, 0, len(s)+8), s[:plain]...)
	for i := plain; i < len(s); i++ {
		c, escape := s[i], escaped(s[i])
		if c == '%' && i+2 < len(s) {
			if n, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, escape = byte(n), !unreserved(byte(n))
				i += 2
			}
		}
		if escape {
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func unreserved(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}
