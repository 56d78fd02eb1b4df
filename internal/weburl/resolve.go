// Package weburl resolves URLs as a browser does, by the WHATWG URL standard.
//
// Everywhere in Trawl a URL is a string in normal form, which is what [Resolve] returns: absolute, http or https,
// percent-encoded and without a fragment. The other functions cut up such a string without parsing it again.
package weburl

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// ErrScheme is the cause for a valid URL that a crawler cannot fetch, such as mailto: or file:.
var ErrScheme = errors.New("not an http or https URL")

// Resolve returns the normal form of ref. It may be relative to base, which is in normal form or empty.
func Resolve(base, ref string) (string, error) {
	u, err := whatwg.ParseRef(base, ref)
	if err != nil {
		return "", fmt.Errorf("invalid URL: %w", err)
	}
	if scheme := u.Scheme(); scheme != "http" && scheme != "https" {
		return "", ErrScheme
	}
	return u.Href(true), nil
}

// Typed returns the normal form of a URL as a person types it. Without a scheme it is https, unless it names
// localhost, an IP address or a port other than 443.
func Typed(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.Contains(strings.SplitN(text, "?", 2)[0], "://") {
		return Resolve("", text)
	}
	plain, err := Resolve("", "http://"+text)
	if err != nil {
		return "", err
	}
	name := Hostname(plain)
	_, notIP := netip.ParseAddr(name)
	hasPort := !strings.HasSuffix(strings.TrimSuffix(Host(plain), "]"), name)
	if !strings.HasSuffix(Host(plain), ":443") && (notIP == nil || name == "localhost" || hasPort) {
		return plain, nil
	}
	return Resolve("", "https://"+text)
}
