package weburl

import (
	"slices"
	"strconv"
	"strings"
)

// AppendCanonical appends the spelling that a URL shares with its duplicates: query fields sorted by name, escapes in
// upper case, and none for the characters that never need one. It serves as a key only and never goes on the wire.
func AppendCanonical(dst []byte, url string) []byte {
	page, query, _ := strings.Cut(normalEscapes(url), "?")
	dst = append(dst, page...)
	if query == "" {
		return dst
	}
	fields := make([]string, 0, 32) // on the stack
	for field := range strings.SplitSeq(query, "&") {
		fields = append(fields, field)
	}
	// Stable, because the order of a repeated name's values can matter.
	slices.SortStableFunc(fields, func(a, b string) int {
		a, _, _ = strings.Cut(a, "=")
		b, _, _ = strings.Cut(b, "=")
		return strings.Compare(a, b)
	})
	separator := byte('?')
	for _, field := range fields {
		dst = append(append(dst, separator), field...)
		separator = '&'
	}
	return dst
}

// normalEscapes respells the escapes as RFC 3986 recommends, and allocates only if that changes one.
func normalEscapes(url string) string {
	var normal []byte
	copied := 0
	for i := strings.IndexByte(url, '%'); i >= 0 && i+2 < len(url); i++ {
		if url[i] != '%' {
			continue
		}
		n, err := strconv.ParseUint(url[i+1:i+3], 16, 8)
		if err != nil {
			break // after a stray %, a decoded digit could pass for part of an escape
		}
		c := byte(n)
		spelling := appendEscaped(make([]byte, 0, 3), c)
		if isLetter(c) || isDigit(c) || strings.IndexByte("-._~", c) >= 0 {
			spelling = append(spelling[:0], c)
		}
		if string(spelling) != url[i:i+3] {
			normal = append(append(normal, url[copied:i]...), spelling...)
			copied = i + 3
		}
	}
	if normal == nil {
		return url
	}
	return string(normal) + url[copied:]
}
