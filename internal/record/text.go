package record

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Bytes returns the value as text: a string's content, nothing for null, and the JSON of anything else, so that a
// number keeps all its digits. The result may point into the item.
func (f Field) Bytes() []byte {
	switch {
	case f.plain:
		return f.Raw[1 : len(f.Raw)-1]
	case f.Kind == Null:
		return nil
	case f.Kind == String:
		return appendUnquoted(make([]byte, 0, len(f.Raw)), f.Raw)
	default:
		return f.Raw
	}
}

// Text returns [Field.Bytes] as a string.
func (f Field) Text() string { return string(f.Bytes()) }

// AppendText appends [Field.Bytes].
func (f Field) AppendText(dst []byte) []byte {
	if f.Kind == String && !f.plain {
		return appendUnquoted(dst, f.Raw)
	}
	return append(dst, f.Bytes()...)
}

// appendUnquoted appends the content of a JSON string. encoding/json would take ten times as long over an article.
func appendUnquoted(dst, quoted []byte) []byte {
	for rest := quoted[1:max(len(quoted)-1, 1)]; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 || at == len(rest)-1 {
			return append(dst, rest...)
		}
		r, size := unescape(rest[at:])
		if utf16.IsSurrogate(r) {
			low, more := unescape(rest[at+size:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				size += more
			}
		}
		dst, rest = utf8.AppendRune(append(dst, rest[:at]...), r), rest[at+size:]
	}
}

// unescape reads the escape that text starts with, if any.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	switch text[1] {
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'u':
		size = min(len(text), len(`\u0000`))
		code, _ := strconv.ParseUint(string(text[2:size]), 16, 16) // The JSON is valid.
		return rune(code), size
	}
	return rune(text[1]), 2
}
