package cookies

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/trawl/trawl/internal/weburl"
)

// A place is as much of a URL as matters to cookies.
type place struct {
	host, path string
	secure     bool
}

func placeOf(url string) place {
	parts := weburl.Split(url)
	p := place{host: weburl.Hostname(url)}
	p.path, _, _ = strings.Cut(parts.Target, "?")
	// Browsers trust the machine that they run on.
	p.secure = parts.Scheme == "https" || within(p.host, "localhost") || p.host == "::1" ||
		strings.HasPrefix(p.host, "127.") && isIP(p.host)
	return p
}

func isIP(host string) bool {
	if !strings.Contains(host, ":") && strings.Trim(host, "0123456789.") != "" {
		return false // without the cost of an error
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

// siteOf returns the registrable domain, beyond which no cookie of host can reach.
func siteOf(host string) string {
	if isIP(host) {
		return host
	}
	site, err := publicsuffix.EffectiveTLDPlusOne(strings.TrimSuffix(host, "."))
	if err != nil {
		return host
	}
	return site
}

// within reports whether name is the domain or a subdomain of it.
func within(name, domain string) bool {
	sub, ok := strings.CutSuffix(name, domain)
	return ok && (sub == "" || strings.HasSuffix(sub, "."))
}

func pathWithin(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, folder)
	return ok && (rest == "" || rest[0] == '/' || strings.HasSuffix(folder, "/"))
}

// goesTo is asked only of the cookies of the place's own site.
func (c *cookie) goesTo(p place) bool {
	return (c.domain == p.host || !c.hostOnly && within(p.host, c.domain)) &&
		pathWithin(p.path, c.path) && (p.secure || !c.secure)
}

// settle fills in the domain and path of a cookie that p has set, or says why p may not set it (section 5.7).
func (c *cookie) settle(p place) error {
	rootGiven := c.path == "/"
	if !strings.HasPrefix(c.path, "/") {
		c.path = "/"
		if slash := strings.LastIndexByte(p.path, '/'); slash > 0 {
			c.path = strings.Clone(p.path[:slash])
		}
	}
	switch {
	case c.domain == "":
		c.domain, c.hostOnly = strings.Clone(p.host), true
	case !within(p.host, c.domain) || siteOf(c.domain) != siteOf(p.host):
		return fmt.Errorf("%s may not set cookies for %s", p.host, c.domain)
	case isIP(p.host):
		c.hostOnly = true
	}
	// The value of a cookie without a name would pass for one.
	name := strings.ToLower(cmp.Or(c.name, c.value))
	switch {
	case c.secure && !p.secure:
		return errors.New("only an https URL may set a secure cookie")
	case strings.HasPrefix(name, "__secure-") && (c.name == "" || !c.secure):
		return errors.New("a __Secure- cookie must be secure")
	case strings.HasPrefix(name, "__host-") && (c.name == "" || !c.secure || !c.hostOnly || !rootGiven):
		return errors.New("a __Host- cookie must be secure, with the path / and no domain")
	}
	return nil
}

// shadows reports whether c would hide or replace a secure cookie, which a plain http page may not do.
func (c *cookie) shadows(old *cookie) bool {
	return old.secure && old.name == c.name && pathWithin(c.path, old.path) &&
		(within(c.domain, old.domain) || within(old.domain, c.domain))
}
