package middleware

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// longestRefresh is the most seconds after which a refresh is a redirect. A page that stays longer is there to be
// read, and its refresh is a time-out or a slide show.
const longestRefresh = 10

const htmlSpace = " \t\n\f\r"

// refreshTarget returns the other page that a Refresh header or its meta element promptly leads to, if any.
func refreshTarget(req *spider.Request, res *spider.Response) string {
	seconds, link, ok := parseRefresh(escapeHighBytes(res.Header.Get("Refresh")))
	if !ok && !mayRefresh(res.Body) {
		return ""
	}
	// A response keeps what it has parsed, and res is not yet ready for its callback.
	page := &spider.Response{Request: req, URL: req.URL, Header: res.Header, Body: res.Body}
	if !ok && page.IsHTML() {
		seconds, link, ok = metaRefresh(page.Source())
	}
	if !ok || link == "" || seconds > longestRefresh {
		return ""
	}
	target, err := page.Resolve(link)
	if err != nil || weburl.Redact(target) == weburl.Redact(req.URL) {
		return ""
	}
	return target
}

// mayRefresh spares nearly all pages the tokenizer. It looks for "refresh" soon after "equiv", by the rarest letter.
func mayRefresh(page []byte) bool {
	for _, q := range []byte("qQ") {
		for rest := page; ; {
			at := bytes.IndexByte(rest, q)
			if at < 0 {
				break
			}
			rest = rest[at+1:]
			if hasPrefixFold(rest, "uiv") && hasPrefixFold(bytes.TrimLeft(rest[3:], htmlSpace+`="'`), "refresh") {
				return true
			}
		}
	}
	return false
}

func hasPrefixFold[Text string | []byte](text Text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(string(text[:len(prefix)]), prefix)
}

// metaRefresh returns the first valid refresh that a browser with scripts would obey. To the tokenizer, the content
// of noscript is text.
func metaRefresh(page string) (seconds int, link string, ok bool) {
	tokens := html.NewTokenizer(strings.NewReader(page))
	templates := 0
	for !ok && tokens.Next() != html.ErrorToken {
		switch token := tokens.Token(); {
		case token.Data == "template" && token.Type == html.StartTagToken:
			templates++
		case token.Data == "template" && token.Type == html.EndTagToken:
			templates = max(templates-1, 0)
		case token.Data == "meta" && templates == 0 && strings.EqualFold(attribute(token, "http-equiv"), "refresh"):
			seconds, link, ok = parseRefresh(attribute(token, "content"))
		}
	}
	return seconds, link, ok
}

func attribute(token html.Token, name string) string {
	for _, attr := range token.Attr {
		if attr.Key == name {
			return strings.Trim(attr.Val, htmlSpace)
		}
	}
	return ""
}

// parseRefresh reads a value such as "0; URL='/next'" by the HTML standard's declarative refresh steps.
func parseRefresh(value string) (seconds int, link string, ok bool) {
	value = strings.TrimLeft(value, htmlSpace)
	rest := strings.TrimLeft(value, "0123456789.")
	if rest == value || rest != "" && !strings.ContainsAny(rest[:1], ";,"+htmlSpace) {
		return 0, "", false
	}
	whole, _, _ := strings.Cut(value[:len(value)-len(rest)], ".")
	seconds, _ = strconv.Atoi(whole) // 0 if empty and the largest int if too long, both as wanted

	if rest = strings.TrimLeft(rest, htmlSpace); rest != "" && (rest[0] == ';' || rest[0] == ',') {
		rest = strings.TrimLeft(rest[1:], htmlSpace)
	}
	if hasPrefixFold(rest, "url") {
		if after, named := strings.CutPrefix(strings.TrimLeft(rest[3:], htmlSpace), "="); named {
			rest = strings.TrimLeft(after, htmlSpace)
		}
	}
	if rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		rest, _, _ = strings.Cut(rest[1:], rest[:1])
	}
	return seconds, rest, true
}
