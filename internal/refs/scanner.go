package refs

import (
	"strings"

	"golang.org/x/net/html"
)

// A scanner cuts HTML into text and tags as the standard's tokenizer does. It copies nothing and decodes only what is
// asked for, which makes it several times as fast as [html.Tokenizer], against which it is tested.
type scanner struct {
	rest string

	// These are of the last tag.
	name             string // in lower case
	isEnd, isClosing bool   // </a> and <a/>
	attributes       []attribute
}

type attribute struct{ name, value string } // the name in lower case, the value as written but without quotes

func isSpace(c byte) bool  { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// next reads some text, and then a tag if one follows. Otherwise the name is empty.
func (s *scanner) next() (text string) {
	s.name = ""
	at := strings.IndexByte(s.rest, '<')
	if at < 0 || at == len(s.rest)-1 {
		text, s.rest = s.rest, ""
		return text
	}
	text, markup := s.rest[:at], s.rest[at+1:]
	switch c := markup[0]; {
	case isLetter(c):
		s.isEnd, s.rest = false, s.readTag(markup)
	case c == '/' && len(markup) > 1 && isLetter(markup[1]):
		s.isEnd, s.rest = true, s.readTag(markup[1:])
	case strings.HasPrefix(markup, "!--"):
		s.rest = afterComment(markup[len("!"):])
	case c == '/' || c == '!' || c == '?':
		_, s.rest, _ = strings.Cut(markup, ">")
	default:
		text, s.rest = s.rest[:at+1], markup
	}
	return text
}

// afterComment takes the comment with its first two hyphens, which may be its last two as well.
func afterComment(comment string) string {
	for at := len("--"); ; at++ {
		end := strings.IndexByte(comment[at:], '>')
		if end < 0 {
			return ""
		}
		if at += end; strings.HasSuffix(comment[:at], "--") || strings.HasSuffix(comment[len("--"):at], "--!") {
			return comment[at+1:]
		}
	}
}

// readTag returns what follows the tag. One that does not end has no name.
func (s *scanner) readTag(tag string) (rest string) {
	name, at := readName(tag, '>')
	s.attributes, s.isClosing = s.attributes[:0], false
	for at < len(tag) {
		c := tag[at]
		if c == '>' {
			s.name = name
			return tag[at+1:]
		}
		if s.isClosing = c == '/'; s.isClosing || isSpace(c) {
			at++
			continue
		}
		key, length := readName(tag[at:], '=')
		var value string
		if at = skipSpaces(tag, at+length); at < len(tag) && tag[at] == '=' {
			value, at = readValue(tag, skipSpaces(tag, at+1))
		}
		s.attributes = append(s.attributes, attribute{key, value})
	}
	return ""
}

func skipSpaces(text string, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

// readName takes the first byte whatever it is.
func readName(text string, stop byte) (name string, length int) {
	lower := text[0] < 'A' || text[0] > 'Z'
	for length = 1; length < len(text); length++ {
		if c := text[length]; c >= 'a' {
			continue
		} else if c == stop || c == '>' || c == '/' || isSpace(c) {
			break
		}
		lower = lower && (text[length] < 'A' || text[length] > 'Z')
	}
	if lower {
		return text[:length], length
	}
	folded := []byte(text[:length])
	for i, c := range folded {
		if isLetter(c) {
			folded[i] |= 0x20
		}
	}
	return string(folded), length
}

func readValue(tag string, at int) (value string, end int) {
	if at < len(tag) && (tag[at] == '"' || tag[at] == '\'') {
		length := strings.IndexByte(tag[at+1:], tag[at])
		if length < 0 {
			return "", len(tag)
		}
		return tag[at+1 : at+1+length], at + length + 2
	}
	for end = at; end < len(tag) && tag[end] != '>' && !isSpace(tag[end]); end++ {
	}
	return tag[at:end], end
}

// rawText reads the content of an element such as a script, in which there are no tags.
func (s *scanner) rawText() (text string) {
	for at := 0; ; {
		next := strings.Index(s.rest[at:], "</")
		if next < 0 {
			text, s.rest = s.rest, ""
			return text
		}
		at += next + len("</")
		if end := at + len(s.name); end < len(s.rest) && strings.EqualFold(s.rest[at:end], s.name) &&
			(isSpace(s.rest[end]) || s.rest[end] == '>' || s.rest[end] == '/') {
			text, s.rest = s.rest[:at-len("</")], s.rest[at-len("</"):]
			return text
		}
	}
}

// get returns the value of the tag's first attribute of that name.
func (s *scanner) get(name string) string {
	for i := range s.attributes {
		if s.attributes[i].name == name {
			return unescape(s.attributes[i].value)
		}
	}
	return ""
}

// unescape leaves to the library what an attribute's own rules decide, such as &copy=1.
func unescape(value string) string {
	ampersands := strings.Count(value, "&")
	if ampersands == 0 {
		return value
	} else if ampersands == strings.Count(value, "&amp;") {
		return strings.ReplaceAll(value, "&amp;", "&")
	}
	tokens := html.NewTokenizer(strings.NewReader(`<a b="` + strings.ReplaceAll(value, `"`, "&#34;") + `">`))
	tokens.Next()
	_, decoded, _ := tokens.TagAttr()
	return string(decoded)
}
