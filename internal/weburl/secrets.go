package weburl

import (
	"regexp"
	"strings"
)

// secretName matches the start of a query parameter that usually holds a secret.
const secretName = `(?i)([?&;#](?:key|token|sig|(?:x-amz-|x-goog-)?signature|[\w.%[-]*passw(?:or)?d|` +
	`(?:[\w.%[-]*(?:[_.[-]|%5b))?(?:pass|passphrase|pwd|(?:api|app|client)?secret|(?:api|access|app|secret)[-_]?key|` +
	`(?:access|api|auth|id|private|refresh|security)[-_]?token))(?:]|%5d)?=)`

var (
	secretInURL = regexp.MustCompile(secretName + `[^&]+`)
	// In a message a URL ends at white space, a quote, or the colon before a cause.
	secretInMessage   = regexp.MustCompile(secretName + `[^&\s"]*[^&\s":]`)
	userInfoInMessage = regexp.MustCompile(`://[^/?#\s"]*@`)
)

// Redact returns the URL without its user name and password. It also takes a URL as it was typed, even one that is
// invalid.
func Redact(url string) string {
	if strings.IndexByte(url, '@') < 0 {
		return url
	}
	start := 0
	if before, _, found := strings.Cut(url, "//"); found && !strings.ContainsAny(before, "/?#@") {
		start = len(before) + len("//")
	}
	authority, _ := cutBefore(url[start:], "/?#")
	end := start + strings.LastIndexByte(authority, '@') + 1
	if _, password, found := strings.Cut(authority, ":"); end == start && found && !strings.HasPrefix(authority, "[") &&
		strings.Trim(password, "0123456789") != "" {
		end = strings.LastIndexByte(url, '@') + 1 // not a port, so a password with a / ? or # in it
	}
	return url[:start] + url[max(start, end):]
}

// WithoutSecrets is [Redact] that also hides the values of the query parameters that usually hold a secret, such as
// api_key. The result is for people and archives, and cannot be asked for again. The URL may have any scheme.
func WithoutSecrets(url string) string { return hideValues(secretInURL, Redact(url)) }

// HideSecrets is [WithoutSecrets] for every URL in a message.
func HideSecrets(message string) string {
	if strings.Contains(message, "@") {
		message = userInfoInMessage.ReplaceAllString(message, "://")
	}
	return hideValues(secretInMessage, message)
}

func hideValues(secret *regexp.Regexp, text string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	return secret.ReplaceAllString(text, "${1}(hidden)")
}
