package warc

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/trawl/trawl/spider"
)

// secretName ends the names of parameters that hold a credential. Plain "token" is not among them: it often only pages.
const secretName = `(?:pass(?:word|wd|phrase)?|pwd|secret|api[_-]?key|(?:access|auth|refresh|id)[_-]?token)`

var (
	// Any other header of a request may be the user's secret, under any name.
	publicRequestHeader = regexp.MustCompile(`(?i)^(accept(-\w+)?|user-agent|from|referer|origin|content-type|range|` +
		`if-[\w-]+|cache-control|pragma|x-requested-with|sec-(ch|fetch)-[\w-]+)$`)
	secretResponseHeader = regexp.MustCompile(`(?i)cookie|^proxy-|authorization|authentication|token|secret|session|` +
		`api-?key|password|jwt`)

	secretParameter = regexp.MustCompile(
		`(?i)([?&;#](?:[^=&;#]*(?:[_.-]|%5B|\[))?` + secretName + `(?:%5D|\])?=)[^&#]*`)
	secretField = regexp.MustCompile(`(?i)` + secretName + `(?:%5D|\])?["=>]`)
	userInfo    = regexp.MustCompile(`(?i)((?:^|https?:)//)[^/?#]*@`)
)

// cleanURL takes the credentials out of a URL, or of a header's value that has one in it.
func cleanURL(url string) string {
	if strings.Contains(url, "@") {
		url = userInfo.ReplaceAllString(url, "$1")
	}
	return secretParameter.ReplaceAllString(url, "${1}REDACTED")
}

// logsIn reports whether req sends a credential in its body, so that the response's body may well hold another.
func logsIn(req *spider.Request) bool { return secretField.Match(req.Body) }

func requestHeader(header http.Header) http.Header {
	return clean(header, publicRequestHeader.MatchString)
}

func responseHeader(header http.Header) http.Header {
	return clean(header, func(name string) bool { return !secretResponseHeader.MatchString(name) })
}

func clean(header http.Header, keep func(name string) bool) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if !keep(name) {
			continue
		}
		for _, value := range values {
			kept.Add(name, cleanURL(value))
		}
	}
	return kept
}
