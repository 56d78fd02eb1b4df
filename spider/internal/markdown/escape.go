package markdown

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Paragraph returns lines of plain text as a paragraph of Markdown that shows them as they are.
func Paragraph(lines []string) string {
	var o output
	for _, line := range lines {
		if len(o.out) > 0 {
			o.out = append(o.out, '\n')
		}
		o.lineStart = len(o.out)
		o.escape(strings.TrimSpace(line))
	}
	return string(o.out)
}

// mayBeEntity matches what follows an ampersand that is a character reference, or that the next text could make one.
var mayBeEntity = regexp.MustCompile(`^#?\w*(;|$)`)

// escape writes text that neither starts nor ends with white space. It escapes a character only where it could be
// markup, taking the worst for what may follow the text.
func (o *output) escape(text string) {
	inTag := false
	for i, r := range text {
		switch {
		case r >= 'a' && r <= 'z':
			o.out = append(o.out, byte(r))
			continue
		case unicode.IsSpace(r):
			if o.out[len(o.out)-1] != ' ' {
				o.out = append(o.out, ' ')
			}
			continue
		case r >= utf8.RuneSelf:
		case r == '|' && o.within == inCell:
			o.out = append(o.out, '\\')
		case o.inCode && r == ':' && o.out[o.lineStart] == '[' && o.out[len(o.out)-1] == ']':
			o.out = append(o.out, ' ') // or the line would define a link, and code has no escapes
		case o.inCode:
		case r == '~' && slices.Contains(o.wanted, strikeMark): // some readers would count an escaped one with the mark's
			o.out = append(o.out, "&#126;"...)
			continue
		case r == '<' && !strings.HasPrefix(text[i+1:], " "):
			o.out, inTag = append(o.out, "&lt;"...), true
			continue
		case r == '>' && inTag:
			o.out, inTag = append(o.out, "&gt;"...), false
			continue
		case o.isMarkup(byte(r), text[i+1:]):
			o.out = append(o.out, '\\')
		}
		o.out = utf8.AppendRune(o.out, r)
	}
}

func (o *output) isMarkup(c byte, rest string) bool {
	line := o.out[o.lineStart:]
	startsBlock := len(line) == 0 && o.within == inBody
	switch c {
	case '\\', '*', '`', '[', ']', '~':
		return true
	case '_':
		before, _ := utf8.DecodeLastRune(line)
		after, _ := utf8.DecodeRuneInString(rest)
		return !isWordRune(before) || !isWordRune(after)
	case '&':
		return mayBeEntity.MatchString(rest[:min(len(rest), 40)])
	case '#':
		return startsBlock || o.within == inHeading && (len(line) == 0 || line[len(line)-1] == ' ')
	case '-', '+', '=', '>', '|', ':':
		return startsBlock
	case '.', ')':
		next, _ := utf8.DecodeRuneInString(rest)
		return o.within == inBody && len(line) > 0 && len(line) < 10 && (rest == "" || unicode.IsSpace(next)) &&
			len(bytes.Trim(line, "0123456789")) == 0
	}
	return false
}
