package autorender

import (
	"bytes"
	"hash/fnv"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A sign is the hash of something that a page has or gives.
type sign uint64

func signOf(parts ...string) sign {
	hash := fnv.New64a()
	for _, part := range parts {
		_, _ = io.WriteString(hash, part+"\x00") // never fails
	}
	return sign(hash.Sum64())
}

type set map[sign]struct{}

func (s set) has(one sign) bool {
	_, ok := s[one]
	return ok
}

func (s set) hasAll(others set) bool {
	for one := range others {
		if !s.has(one) {
			return false
		}
	}
	return true
}

// add stops at maxSigns.
func (s set) add(others set) {
	for one := range others {
		if len(s) < maxSigns {
			s[one] = struct{}{}
		}
	}
}

// A shape is a page's markup without its content.
type shape struct {
	elements set  // by name, class, the names of its attributes, and whether it is empty
	suspects set  // what can fill a page or be filled: scripts, the names in them, and empty elements
	isActive bool // a browser could change it at all
}

func shapeOf(source string) shape {
	page := shape{elements: set{}, suspects: set{}}
	tokens := html.NewTokenizer(strings.NewReader(source))
	var open string // the last start tag, until it is known whether anything is in it
	var inScript bool
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.CommentToken || kind == html.TextToken && len(bytes.TrimSpace(tokens.Raw())) == 0 {
			continue
		}
		if open != "" && kind == html.EndTagToken {
			empty := signOf("empty", open)
			page.elements[empty], page.suspects[empty] = struct{}{}, struct{}{}
		} else if open != "" {
			page.elements[signOf(open)] = struct{}{}
		}
		if inScript && kind == html.TextToken {
			page.addNames(string(tokens.Raw()))
		}
		if open, inScript = "", false; kind == html.StartTagToken || kind == html.SelfClosingTagToken {
			open, inScript = page.addTag(tokens.Token())
		}
	}
	return page
}

// addTag returns what tells the element from others, and whether its text is a script.
func (s *shape) addTag(tag html.Token) (element string, isScript bool) {
	element, isScript = tag.Data, tag.DataAtom == atom.Script
	runs := isScript || tag.DataAtom == atom.Iframe || tag.DataAtom == atom.Template
	var source string
	for _, attr := range tag.Attr {
		element += " " + attr.Key
		switch {
		case attr.Key == "class":
			element += "=" + withoutDigits(attr.Val)
		case attr.Key == "src":
			source, _, _ = strings.Cut(attr.Val, "?")
		case attr.Key == "type" && isScript && strings.Contains(attr.Val, "json"):
			runs, isScript = false, false
		case strings.HasPrefix(attr.Key, "on"):
			s.isActive = true
			s.addNames(attr.Val)
		}
	}
	if runs {
		s.isActive, s.suspects[signOf(tag.Data, source)] = true, struct{}{}
	}
	return element, isScript
}

// addNames leaves out a script's strings and numbers, which differ from page to page.
func (s *shape) addNames(script string) {
	input := parse.NewInputString(script)
	for lexer := js.NewLexer(input); input.Err() == nil; {
		before := input.Offset()
		if kind, text := lexer.Next(); js.IsIdentifierName(kind) {
			s.suspects[signOf("name", withoutDigits(string(text)))] = struct{}{}
		} else if input.Offset() == before {
			return
		}
	}
}

func withoutDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}
