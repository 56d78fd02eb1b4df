package weburl

import (
	"net/url"
	"strings"
	"unicode"
)

// ForFileName decodes a part of a URL, and puts _ for all but letters, digits, dots and hyphens. The result may be empty,
// or only dots.
func ForFileName(part string) string {
	if decoded, err := url.PathUnescape(part); err == nil {
		part = decoded
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, part)
}
