package refs

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
)

// CSS reads the style sheet at url.
func CSS(url, source string) *Document {
	d := &Document{base: url, encoding: "utf-8"}
	d.addCSS(source)
	return d
}

func (d *Document) addCSS(source string) {
	if source == "" || !strings.ContainsAny(source, "(@") {
		return
	}
	lexer := css.NewLexer(parse.NewInputString(source))
	var rule string          // the at-rule that has just begun
	depth, imageSet := 0, -1 // the depth at which strings are URLs
	for {
		token, text := lexer.Next()
		switch token {
		case css.ErrorToken:
			return
		case css.AtKeywordToken:
			rule = strings.ToLower(string(text))
		case css.SemicolonToken, css.LeftBraceToken:
			rule = ""
		case css.FunctionToken, css.LeftParenthesisToken:
			if depth++; bytes.HasSuffix(bytes.ToLower(text), []byte("image-set(")) {
				imageSet = depth
			}
		case css.RightParenthesisToken:
			if depth--; depth < imageSet {
				imageSet = -1
			}
		case css.URLToken, css.StringToken:
			switch url := urlOf(token, string(text)); {
			case rule == "@import":
				d.add(Style, url, "")
				rule = "@conditions"
			case rule != "" || strings.HasPrefix(url, "#"): // @namespace and @supports load nothing
			case token == css.URLToken || imageSet > 0 && depth == imageSet:
				d.add(Asset, url, "")
			}
		default:
		}
	}
}

var cssEscape = regexp.MustCompile(`(?s)\\([[:xdigit:]]{1,6}\s?|.)`)

func urlOf(token css.TokenType, text string) string {
	if token == css.URLToken {
		_, text, _ = strings.Cut(strings.TrimSuffix(text, ")"), "(")
		text = strings.Trim(text, spaces)
	}
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		text = strings.TrimSuffix(text[1:], text[:1])
	}
	if !strings.Contains(text, `\`) {
		return text
	}
	return cssEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return escape[1:]
	})
}
