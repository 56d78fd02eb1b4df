package weburl

import "strings"

// Parts are the pieces of a URL in normal form.
type Parts struct {
	Scheme   string
	UserInfo string // percent-encoded, without the @
	Host     string // with the port, unless that is the scheme's default
	Target   string // path and query, as they go on the request line
}

// Split cuts up a URL in normal form.
func Split(url string) Parts {
	scheme, rest, _ := strings.Cut(url, "://")
	p := Parts{Scheme: scheme, Host: rest}
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		p.Host, p.Target = rest[:slash], rest[slash:]
	}
	if at := strings.IndexByte(p.Host, '@'); at >= 0 {
		p.UserInfo, p.Host = p.Host[:at], p.Host[at+1:]
	}
	return p
}

// Host returns the name and any port. It is the key of all per-host queues and limits.
func Host(url string) string { return Split(url).Host }

// Hostname returns the host without port or brackets.
func Hostname(url string) string {
	host := Host(url)
	if inner, ok := strings.CutPrefix(host, "["); ok {
		name, _, _ := strings.Cut(inner, "]")
		return name
	}
	name, _, _ := strings.Cut(host, ":")
	return name
}

// Origin returns scheme://host.
func Origin(url string) string {
	p := Split(url)
	if p.UserInfo == "" {
		return url[:len(url)-len(p.Target)]
	}
	return p.Scheme + "://" + p.Host
}
