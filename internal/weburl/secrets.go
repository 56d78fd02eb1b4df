package weburl

import "regexp"

// A value ends where its URL does in a message: at white space, a quote, or the colon before a cause.
var secretParameter = regexp.MustCompile(`(?i)([?&;](?:key|(?:api|access|app|secret)[-_]?key|` +
	`(?:(?:access|api|auth|id|private|refresh|x-amz-security)[-_]?)?token|(?:(?:api|app|client)[-_]?)?secret|` +
	`passw(?:or)?d|pwd|sig|(?:x-amz-|x-goog-)?signature)=)[^&#\s"]*[^&#\s":]`)

// HideSecrets returns a message in whose URLs the query parameters that usually hold a secret, such as api_key, have
// no value. Unlike those from [Redact], such URLs cannot be asked for again.
func HideSecrets(message string) string {
	return secretParameter.ReplaceAllString(message, "${1}(hidden)")
}
