package weburl

import (
	"errors"
	"net/netip"
	"strings"
	"unicode"
)

// Typed returns the normal form of a URL as a person types or pastes it. Without a scheme it is https, unless it
// names localhost, an IP address or a port other than 443.
func Typed(text string) (string, error) {
	text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
	for _, pair := range []string{`""`, `''`, `<>`} {
		if len(text) > 1 && text[0] == pair[0] && text[len(text)-1] == pair[1] {
			text = text[1 : len(text)-1]
		}
	}
	if hasScheme(text) {
		return Resolve("", text)
	}
	text = strings.TrimPrefix(text, "//")
	authority, _ := cutBefore(text, `/\?#`)
	switch {
	case text == "":
		return "", errors.New("the URL is empty")
	case strings.Trim(authority, ".~") == "":
		return "", errors.New("this is a path, not a URL; start it with the site's name")
	case strings.EqualFold(authority, "http"), strings.EqualFold(authority, "https"):
		return "", errors.New("the colon after " + authority + " is missing")
	}
	secure, err := Resolve("", "https://"+text)
	if err != nil {
		return "", err
	}
	name := Hostname(secure)
	_, notIP := netip.ParseAddr(name)
	local := notIP == nil || name == "localhost" || strings.HasSuffix(name, ".localhost")
	otherPort := !strings.HasSuffix(strings.TrimSuffix(Host(secure), "]"), name)
	if otherPort || local && !strings.HasSuffix(authority, ":443") {
		return Resolve("", "http://"+text)
	}
	return secure, nil
}

// hasScheme tells scheme: from host:port and from user:password@host.
func hasScheme(text string) bool {
	scheme, rest := cutScheme(text)
	switch scheme {
	case "":
		return false
	case "http", "https", "file", "mailto", "tel":
		return true
	}
	authority, _ := cutBefore(rest, `/\?#`)
	isPort := authority != "" && isDigit(authority[0])
	isHost := strings.Contains(scheme, ".") || scheme == "localhost"
	return strings.HasPrefix(rest, "//") || !isPort && !isHost && !strings.Contains(authority, "@")
}

// TypedHost returns what [Host] gives for a host as a person types it in a setting: in any case or script, as a whole
// URL, or after "." or "*.". Text that names no host comes back as it is, and so matches none.
func TypedHost(text string) string {
	url, err := Typed(strings.TrimLeft(strings.TrimSpace(text), "*."))
	if err != nil {
		return text
	}
	return Host(url)
}
