package weburl

import (
	"slices"
	"strings"
)

// AppendCanonical appends the spelling that a URL shares with its duplicates: query fields sorted by name. It serves
// as a key only and never goes on the wire.
func AppendCanonical(dst []byte, url string) []byte {
	page, query, _ := strings.Cut(url, "?")
	dst = append(dst, page...)
	if query == "" {
		return dst
	}
	fields := strings.Split(query, "&")
	// Stable, because the order of a repeated name's values can matter.
	slices.SortStableFunc(fields, func(a, b string) int {
		a, _, _ = strings.Cut(a, "=")
		b, _, _ = strings.Cut(b, "=")
		return strings.Compare(a, b)
	})
	return append(append(dst, '?'), strings.Join(fields, "&")...)
}
