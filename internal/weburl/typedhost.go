package weburl

import "strings"

// TypedHost returns what [Host] gives for a host as a person types it in a setting: in any case or script, as a whole
// URL, or after "." or "*.". Text that names no host comes back as it is, and so matches none.
func TypedHost(text string) string {
	url, err := Typed(strings.TrimLeft(strings.TrimSpace(text), "*."))
	if err != nil {
		return text
	}
	return Host(url)
}
