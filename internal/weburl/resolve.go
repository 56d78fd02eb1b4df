// Package weburl resolves URLs as a browser does, by the WHATWG URL standard.
//
// Everywhere in Trawl a URL is a string in normal form, which is what [Resolve] returns: absolute, http or https,
// percent-encoded and without a fragment. The other functions cut up such a string without parsing it again.
package weburl

import (
	"errors"
	"fmt"
	"strings"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// ErrScheme is the cause for a valid URL that a crawler cannot fetch, such as mailto: or file:.
var ErrScheme = errors.New("not an http or https URL")

// maxAuthority bounds user name, password and host together, over which the library takes quadratic time.
const maxAuthority = 4096

// parser has the standard's addition of ^ to what is escaped in a path, which the library lacks.
var parser = whatwg.NewParser(whatwg.WithPathPercentEncodeSet(whatwg.PathPercentEncodeSet.Set('^')))

// Resolve returns the normal form of ref. It may be relative to base, which is in normal form or empty. Bytes that
// are not UTF-8, as a Location header may have, are percent-encoded as they are. Errors never quote the URL, which may
// hold a password.
func Resolve(base, ref string) (string, error) {
	if url, ok := resolvePlain(base, ref); ok {
		return url, nil
	}
	return resolveByStandard(base, ref)
}

func resolveByStandard(base, ref string) (string, error) {
	ref = strings.Map(dropTabOrNewline, escapeInvalidUTF8(strings.TrimFunc(ref, isControlOrSpace)))
	scheme, rest := cutScheme(ref)
	switch scheme {
	case "", "http", "https":
	case "file":
		return "", fmt.Errorf("file: URLs are refused, so serve the folder over HTTP: %w", ErrScheme)
	default:
		return "", ErrScheme
	}
	if trimmed := strings.TrimLeft(rest, `/\`); scheme != "" || len(rest)-len(trimmed) > 1 {
		if authority, _ := cutBefore(trimmed, `/\?#`); len(authority) > maxAuthority {
			return "", fmt.Errorf("invalid URL: the part that names the host is over %d bytes", maxAuthority)
		}
	}
	u, err := parser.ParseRef(base, ref)
	if err != nil {
		return "", fmt.Errorf("invalid URL: %s", describe(err))
	}
	if scheme := u.Scheme(); scheme != "http" && scheme != "https" {
		return "", ErrScheme // that of a base which is not in normal form
	}
	return u.Href(true), nil
}

func describe(err error) string {
	switch whatwgerrors.Type(err) {
	case whatwgerrors.MissingSchemeNonRelativeURL:
		return "it does not start with http:// or https://"
	case whatwgerrors.HostMissing, whatwgerrors.InvalidCredentials:
		return "it has no host"
	case whatwgerrors.PortInvalid, whatwgerrors.PortOutOfRange:
		return "its port is not a number up to 65535"
	default:
		return "its host is not a valid name or IP address"
	}
}

// cutScheme returns ref's scheme in lower case, if it has one, and what follows the colon.
func cutScheme(ref string) (scheme, rest string) {
	for i := range len(ref) {
		switch c := ref[i]; {
		case c == ':' && i > 0:
			return strings.ToLower(ref[:i]), ref[i+1:]
		case !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.'):
			return "", ref
		}
	}
	return "", ref
}

// cutBefore splits s before the first of any of the chars, or else at its end.
func cutBefore(s, chars string) (before, rest string) {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func dropTabOrNewline(r rune) rune {
	if r == '\t' || r == '\n' || r == '\r' {
		return -1
	}
	return r
}

func isControlOrSpace(r rune) bool { return r <= ' ' }
func isLetter(c byte) bool         { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool          { return '0' <= c && c <= '9' }
