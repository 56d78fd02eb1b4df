package skim

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// The classes of bytes in a tag.
const (
	space = 1 << iota
	slash
	closer
	equals
	upper
	rewritten // in a value
)

var classes = func() (c [256]uint8) {
	c[' '], c['\t'], c['\n'], c['\f'], c['/'], c['>'], c['='] = space, space, space, space, slash, closer, equals
	c['&'], c[0], c['\r'] = rewritten, rewritten, space|rewritten
	for letter := 'A'; letter <= 'Z'; letter++ {
		c[letter] = upper
	}
	return c
}()

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// skip passes over the bytes of some classes.
func skip(source []byte, at int, class uint8) int {
	for at < len(source) && classes[source[at]]&class != 0 {
		at++
	}
	return at
}

// until passes over the bytes of all other classes.
func until(source []byte, at int, class uint8) int {
	for at < len(source) && classes[source[at]]&class == 0 {
		at++
	}
	return at
}

// after returns the place after the next c, or else beyond the end.
func after(source []byte, at int, c byte) int {
	if i := bytes.IndexByte(source[at:], c); i >= 0 {
		return at + i + 1
	}
	return len(source) + 1
}

// An attribute is two ranges of the source. The value has its quotes.
type attribute struct{ name, nameEnd, value, end int }

// nextAttribute reads on in a tag. After the last attribute it gives one whose name is empty, and lies at the closing >
// or the end of the source.
func nextAttribute(source []byte, at int) attribute {
	at = skip(source, at, space|slash)
	if at >= len(source) || source[at] == '>' {
		return attribute{at, at, at, at}
	}
	a := attribute{name: at, nameEnd: until(source, at+1, space|slash|closer|equals)}
	if at = skip(source, a.nameEnd, space); at == len(source) || source[at] != '=' {
		a.value, a.end = a.nameEnd, a.nameEnd
		return a
	}
	if a.value = skip(source, at+1, space); a.value < len(source) && (source[a.value] == '"' || source[a.value] == '\'') {
		a.end = min(after(source, a.value+1, source[a.value]), len(source))
	} else {
		a.end = until(source, a.value, space|closer)
	}
	return a
}

// tagEnd returns the place after a tag whose name ends at at, or else beyond the end.
func tagEnd(source []byte, at int) int {
	for at >= len(source) || source[at] != '>' {
		a := nextAttribute(source, at)
		if at = a.end; a.name == a.nameEnd {
			break
		}
	}
	return at + 1
}

// commentEnd returns the place after a comment, a doctype or what the standard calls a bogus comment.
func commentEnd(source []byte, start int) int {
	end := after(source, start+2, '>')
	if !bytes.HasPrefix(source[start:], []byte("<!--")) {
		return end
	}
	for ; end <= len(source); end = after(source, end, '>') {
		if bytes.HasSuffix(source[start:end], []byte("-->")) || bytes.HasSuffix(source[start+len("<!--"):end], []byte("--!>")) {
			break
		}
	}
	return end
}

// rawTextEnd returns the place of the end tag of a script, a title or the like, or else the end.
func (o *Outline) rawTextEnd(t *tag) int {
	name, source := o.nameOf(t), o.source
	for at := after(source, int(t.body), '<'); at < len(source); at = after(source, at, '<') {
		if end := at + 1 + len(name); source[at] == '/' && end < len(source) &&
			classes[source[end]]&(space|slash|closer) != 0 && equalFold(source[at+1:end], name) {
			return at - 1
		}
		if t.is(script) && bytes.HasPrefix(source[at:], []byte("!--")) { // which may hide an end tag
			tokens := html.NewTokenizer(bytes.NewReader(source[t.start:]))
			tokens.Next()
			tokens.Next()
			return int(t.body) + len(tokens.Raw())
		}
	}
	return len(source)
}

// equalFold compares without regard to the case of ASCII letters alone.
func equalFold[Text string | []byte](a []byte, b Text) bool {
	if len(a) != len(b) {
		return false
	}
	for i, c := range a {
		if c != b[i] && (c^b[i] != 0x20 || !isLetter(c)) {
			return false
		}
	}
	return true
}

// attribute returns the value of a tag's attribute.
func (o *Outline) attribute(t *tag, name string) (value string, ok bool) {
	for a := nextAttribute(o.source, int(t.start+1+t.nameLength)); a.name < a.nameEnd; a = nextAttribute(o.source, a.end) {
		if equalFold(o.source[a.name:a.nameEnd], name) {
			return attributeValue(o.source[a.value:a.end]), true
		}
	}
	return "", false
}

// attributeValue unquotes and unescapes an attribute's value.
func attributeValue(written []byte) string {
	value := written
	if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
		value = value[1 : len(value)-1]
	}
	if until(value, 0, rewritten) == len(value) {
		return string(value)
	}
	for i, c := range value {
		if c == 0 || c == '\r' || c == '&' && !bytes.HasPrefix(value[i:], []byte("&amp;")) && !isQueryField(value[i+1:]) {
			tokenizer := html.NewTokenizer(strings.NewReader("<a href=" + string(written) + ">"))
			tokenizer.Next()
			_, value, _ = tokenizer.TagAttr()
			return string(value)
		}
	}
	return strings.ReplaceAll(string(value), "&amp;", "&")
}

// isQueryField reports whether s starts with a word and =. In an attribute, &copy=1 is no character reference.
func isQueryField(s []byte) bool {
	end := bytes.IndexFunc(s, func(r rune) bool { return r < 'a' || r > 'z' })
	return end >= 0 && s[end] == '='
}
