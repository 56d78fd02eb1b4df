package spider

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A skimmer makes a page's [outline] with a lexer, which is many times faster than building the tree. It repairs
// nothing: its methods return false at any markup that the lexer and the HTML standard read differently, or where the
// tree could drop or move a link, and the page is then left to the tree.
type skimmer struct {
	outline
	input *parse.Input
	lexer *lex.Lexer

	cells     []bool // for each open table, whether we are in one of its cells; what is not gets moved before it
	templates int
	svgs      int

	textOf  string   // the element, just opened, that must hold nothing but text
	reading *excerpt // that of the title or heading that is open
	from    int      // where that element starts
}

// skim returns the outline of a page, or nil if only the tree can tell. It changes the source and the byte after it.
func skim(source []byte) *outline {
	s := &skimmer{input: parse.NewInputBytes(source)}
	s.lexer = lex.NewLexer(s.input)
	source = s.input.Bytes()
	for {
		start := s.input.Offset()
		svg := bytes.HasPrefix(source[start:], []byte("<svg"))
		if svg {
			source[start+1] = 'x' // under its own name, the lexer would pass over all that is in it
		}
		ok := false
		switch token, data := s.lexer.Next(); token {
		case lex.ErrorToken:
			if errors.Is(s.lexer.Err(), io.EOF) {
				s.abandonExcerpt()
				return &s.outline
			}
		case lex.StartTagToken:
			if svg {
				source[start+1] = 's'
			}
			ok = s.textOf == "" && s.startTag(s.lexer.Text(), start)
		case lex.EndTagToken:
			ok = s.endTag(s.lexer.Text())
		case lex.TextToken:
			ok = s.text(data)
		case lex.CommentToken:
			ok = !bytes.HasPrefix(data, []byte("<!-->")) && !bytes.HasPrefix(data, []byte("<!--->"))
		case lex.DoctypeToken:
			ok = true
		default: // MathML, or SVG in capitals
		}
		if !ok {
			return nil
		}
	}
}

func (s *skimmer) text(data []byte) bool {
	switch {
	case s.textOf == "":
		// Outside SVG, a CDATA section ends at the first >.
		return data[0] != '<' || !bytes.HasPrefix(data, []byte("<![CDATA[")) || bytes.IndexByte(data, '>') == len(data)-1
	case s.svgs > 0:
		return bytes.IndexByte(data, '<') < 0 // no element has raw text there
	case s.textOf == "script" && bytes.Contains(data, []byte("<!--")):
		return !bytes.Contains(bytes.ToLower(data), []byte("<script"))
	}
	return true
}

func (s *skimmer) startTag(name []byte, start int) bool {
	if s.reading != nil && !isPhrasing(name) {
		s.abandonExcerpt()
	}
	switch string(name) {
	case "a":
		return s.link(atom.A)
	case "area":
		return s.link(atom.Area)
	case "base":
		return s.svgs == 0 && s.templates == 0 && s.link(atom.Base)
	case "title", "h1", "h2", "h3", "h4", "h5", "h6", "meta", "link":
		return s.startExcerpt(atom.Lookup(name), start)
	case "script", "style", "textarea", "iframe", "xmp":
		s.textOf = atom.String(name)
	case "desc":
		if s.svgs > 0 {
			s.textOf = "desc" // HTML may start again in it, and then </svg> need not end the image
		}
	case "svg":
		end, ok := s.skipAttributes()
		if end == lex.StartTagCloseToken {
			s.svgs++
		}
		return ok
	case "template":
		if s.templates++; s.svgs > 0 {
			return false
		}
	case "table", "caption", "colgroup", "col", "thead", "tbody", "tfoot", "tr", "td", "th":
		if !s.tableTag(name, true) {
			return false
		}
	case "frameset", "noframes", "noembed", "plaintext", "foreignobject":
		return false
	}
	_, ok := s.skipAttributes()
	return ok && isPlainName(name)
}

func (s *skimmer) endTag(name []byte) bool {
	if s.textOf != "" && s.textOf != string(name) {
		return false
	}
	s.textOf = ""
	switch string(name) {
	case "title", "h1", "h2", "h3", "h4", "h5", "h6":
		if s.reading == s.excerpt(atom.Lookup(name)) {
			s.endExcerpt()
		}
	case "svg":
		s.svgs = max(s.svgs-1, 0)
	case "template":
		s.templates = max(s.templates-1, 0)
	case "table", "caption", "colgroup", "col", "thead", "tbody", "tfoot", "tr", "td", "th":
		if !s.tableTag(name, false) {
			return false
		}
	}
	if s.reading != nil && !isPhrasing(name) {
		s.abandonExcerpt()
	}
	return isPlainName(name)
}

// tableTag follows whether we are in a cell, and errs towards no.
func (s *skimmer) tableTag(name []byte, opens bool) bool {
	last := len(s.cells) - 1
	switch {
	case s.svgs > 0, s.templates > 0:
		return false
	case string(name) == "table" && opens:
		if !s.inPlace() {
			return false
		}
		s.cells = append(s.cells, false)
	case last < 0:
	case string(name) == "table":
		s.cells = s.cells[:last]
	default:
		s.cells[last] = opens && (string(name) == "td" || string(name) == "th" || string(name) == "caption")
	}
	return true
}

// inPlace reports whether the tree has an element that starts here in the same order as the source.
func (s *skimmer) inPlace() bool { return len(s.cells) == 0 || s.cells[len(s.cells)-1] }

// skipAttributes reads to the end of a start tag, and returns the token that ended it.
func (s *skimmer) skipAttributes() (end lex.TokenType, ok bool) {
	for {
		if end, _ = s.lexer.Next(); end != lex.AttributeToken {
			return end, end != lex.ErrorToken
		}
		// To the standard, = cannot be the first thing in a tag or follow a slash.
		if key := s.lexer.AttrKey(); len(key) == 0 || key[len(key)-1] == '/' && s.lexer.AttrVal() != nil {
			return end, false
		}
	}
}

func (s *skimmer) link(tag atom.Atom) bool {
	for found := false; ; {
		if token, _ := s.lexer.Next(); token != lex.AttributeToken {
			return token != lex.ErrorToken && (!found || s.inPlace())
		}
		switch key := s.lexer.AttrKey(); {
		case len(key) == 0, bytes.IndexByte(key, '/') >= 0, string(key) == "xlink:href":
			return false
		case string(key) == "href" && !found:
			found = true
			s.links = append(s.links, outlineLink{tag, attributeValue(s.lexer.AttrVal())})
		}
	}
}

// attributeValue returns what a value means that is given as it was written.
func attributeValue(written []byte) string {
	value := written
	if len(value) > 1 && (value[0] == '"' || value[0] == '\'') {
		value = value[1 : len(value)-1]
	}
	for i, c := range value {
		if c == 0 || c == '\r' || c == '&' && !bytes.HasPrefix(value[i:], []byte("&amp;")) && !isField(value[i+1:]) {
			tokenizer := html.NewTokenizer(strings.NewReader("<a href=" + string(written) + ">"))
			tokenizer.Next()
			_, value, _ = tokenizer.TagAttr()
			return string(value)
		}
	}
	return strings.ReplaceAll(string(value), "&amp;", "&")
}

// isField reports whether s starts with a word and =, which in an attribute is never a character's name.
func isField(s []byte) bool {
	end := bytes.IndexFunc(s, func(r rune) bool { return r < 'a' || r > 'z' })
	return end >= 0 && s[end] == '='
}

func (s *skimmer) startExcerpt(tag atom.Atom, start int) bool {
	attributes := s.input.Offset()
	if _, ok := s.skipAttributes(); !ok {
		return false
	}
	e := s.excerpt(tag)
	switch {
	case !s.inPlace():
		*e = excerpt{partial: true}
	case s.svgs > 0 && s.input.Offset() > attributes+len(">"):
		e.partial = true // SVG respells some attributes
	default:
		s.reading, s.from = e, start
	}
	switch tag {
	case atom.Title:
		s.textOf = "title"
	case atom.Meta, atom.Link:
		if s.svgs > 0 {
			s.abandonExcerpt()
		}
		s.endExcerpt()
	default:
	}
	return true
}

func (s *skimmer) endExcerpt() {
	if e := s.reading; e != nil && !e.partial {
		e.spans = append(e.spans, span{s.from, s.input.Offset()})
	}
	s.reading = nil
}

func (s *skimmer) abandonExcerpt() {
	if s.reading != nil {
		s.reading.partial, s.reading = true, nil
	}
}

// isPhrasing reports whether a tag in a heading leaves the heading open and its text as it is, whatever is around it.
func isPhrasing(name []byte) bool {
	switch string(name) {
	case "a", "abbr", "acronym", "b", "big", "br", "cite", "code", "em", "font", "i", "img", "kbd", "small", "span",
		"strong", "sub", "sup", "tt", "u", "var", "wbr":
		return true
	}
	return false
}

// isPlainName reports whether the lexer has taken no attributes for part of a tag's name.
func isPlainName(name []byte) bool {
	for _, c := range name {
		if c <= ' ' || c == '/' {
			return false
		}
	}
	return true
}
