package weburl

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// EncodeQuery returns a link as a page in the named charset means it: the query, and only the query, is in that
// charset. The result is for [Resolve].
func EncodeQuery(link, charset string) string {
	if charset == "utf-8" || strings.HasPrefix(charset, "utf-16") || charset == "replacement" {
		return link
	}
	path, rest := cutBefore(link, "?#")
	query, fragment := cutBefore(rest, "#")
	enc, err := htmlindex.Get(charset)
	if err != nil || !strings.ContainsFunc(query, isNotASCII) {
		return link
	}
	return string(appendEncoded([]byte(path), query, enc.NewEncoder())) + fragment
}

func appendEncoded(dst []byte, query string, encoder *encoding.Encoder) []byte {
	run := 0 // where the characters that are yet to be encoded start; ISO-2022-JP needs them together
	flush := func(end int) {
		encoded, _ := encoder.String(query[run:end])
		dst = append(dst, escapeBytes(encoded, func(c byte) bool { return c >= utf8.RuneSelf || c == '#' })...)
	}
	for i := 0; i < len(query); {
		r, size := utf8.DecodeRuneInString(query[i:])
		if isNotASCII(r) {
			if _, err := encoder.String(query[i : i+size]); err != nil {
				flush(i)
				dst = fmt.Appendf(dst, "%%26%%23%d%%3B", r) // &#…; as the standard has it
				run = i + size
			}
		}
		i += size
	}
	flush(len(query))
	return dst
}

func isNotASCII(r rune) bool { return r >= utf8.RuneSelf }

func escapeInvalidUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var escaped []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			escaped = appendEscaped(escaped, s[0])
		} else {
			escaped = append(escaped, s[:size]...)
		}
		s = s[size:]
	}
	return string(escaped)
}

func escapeBytes(s string, wanted func(byte) bool) string {
	escaped := make([]byte, 0, 256) // on the stack
	for _, c := range []byte(s) {
		if wanted(c) {
			escaped = appendEscaped(escaped, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

func appendEscaped(dst []byte, c byte) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '%', hex[c>>4], hex[c&15])
}
