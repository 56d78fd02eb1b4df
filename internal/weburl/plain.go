package weburl

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"
)

// resolvePlain is a shortcut for the links that make up most pages: those that need no repair, and so can be joined
// to the base once their spaces and foreign letters are escaped. It reports false for all others.
func resolvePlain(base, ref string) (url string, ok bool) {
	ref, _, _ = strings.Cut(strings.TrimFunc(ref, isControlOrSpace), "#")
	if !isPlain(ref) {
		if ref = escapeBytes(ref, func(c byte) bool { return c == ' ' || c >= utf8.RuneSelf }); !isPlain(ref) {
			return "", false
		}
	}
	if scheme, host, _ := strings.Cut(ref, "://"); (scheme == "http" || scheme == "https") && host != "" &&
		!strings.ContainsAny(host, "/?") {
		ref += "/"
	}
	if authority, target, ok := cutAuthority(ref); ok {
		return ref, isPlainAuthority(authority, ref[4] == 's') && !hasDotSegment(target)
	}
	_, target, ok := cutAuthority(base)
	if !ok || strings.IndexByte(target, '#') >= 0 {
		return "", false
	}
	origin := len(base) - len(target)
	path, _, _ := strings.Cut(target, "?")
	keep := 0 // how much of the base's path stays
	switch {
	case ref == "":
		return base, true
	case ref[0] == '?':
		keep = len(path)
	case strings.HasPrefix(ref, "//"):
		return resolvePlain("", base[:strings.IndexByte(base, '/')]+ref)
	case ref[0] != '/':
		if scheme, _ := cutScheme(ref); scheme != "" {
			return "", false
		}
		ref = strings.TrimPrefix(ref, "./")
		for keep = strings.LastIndexByte(path, '/') + 1; strings.HasPrefix(ref, "../"); ref = ref[3:] {
			keep = max(strings.LastIndexByte(path[:keep-1], '/')+1, 1)
		}
	}
	if hasDotSegment(ref) {
		return "", false
	}
	return base[:origin+keep] + ref, true
}

// cutAuthority splits an http or https URL that has a path.
func cutAuthority(url string) (authority, target string, ok bool) {
	rest, ok := strings.CutPrefix(url, "https://")
	if !ok {
		rest, ok = strings.CutPrefix(url, "http://")
	}
	slash := strings.IndexByte(rest, '/')
	if !ok || slash < 0 {
		return "", "", false
	}
	return rest[:slash], rest[slash:], true
}

// plainBytes are those that stand for themselves in both path and query.
var plainBytes = func() (set [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		set[c] = !strings.ContainsRune("\"#'<>\\^`{}", rune(c))
	}
	return set
}()

func isPlain(s string) bool {
	for i := range len(s) {
		if !plainBytes[s[i]] {
			return false
		}
	}
	return true
}

// hasDotSegment reports whether a segment of the path starts as . or .. would, in any spelling.
func hasDotSegment(target string) bool {
	path, _, _ := strings.Cut(target, "?")
	return strings.HasPrefix(path, ".") || strings.HasPrefix(path, "%2") ||
		strings.Contains(path, "/.") || strings.Contains(path, "/%2")
}

func isPlainAuthority(authority string, secure bool) bool {
	host, port, hasPort := strings.Cut(authority, ":")
	if hasPort {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || port[0] == '0' || secure && n == 443 || !secure && n == 80 {
			return false
		}
	}
	for i := range len(host) {
		if c := host[i]; (c < 'a' || c > 'z') && !isDigit(c) && c != '.' && c != '-' {
			return false
		}
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	if last == "" || !isLetter(last[0]) {
		_, err := netip.ParseAddr(host) // which takes an IPv4 address only in its normal form
		return err == nil
	}
	return len(authority) <= maxAuthority && !strings.Contains(host, "xn--")
}
