// Package challenge tells the challenges and refusals of protection services from a site's own pages.
//
// The signs come from:
//
//   - Cloudflare's header:
//     https://developers.cloudflare.com/cloudflare-challenges/challenge-types/challenge-pages/detect-response
//   - AWS WAF: https://docs.aws.amazon.com/waf/latest/developerguide/waf-captcha-and-challenge-actions.html
//   - Anubis: web/index.templ in TecharoHQ/anubis
//   - HUMAN: lib/templates/block_template.mustache in PerimeterX/perimeterx-node-core
//   - Sucuri: EnableSecurity/wafw00f, and quoted responses
//   - the others: responses quoted in public repositories
package challenge

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// No challenge has more than this, so the body of an ordinary page is soon put aside.
const (
	maxSize = 64 << 10
	maxTags = 400  // opening and closing
	maxText = 1500 // letters that a visitor sees
)

var headerSigns = []struct {
	service, name string
	values        []string // nil for any
}{
	{"Cloudflare", "Cf-Mitigated", []string{"challenge"}},
	{"AWS WAF", "X-Amzn-Waf-Action", []string{"challenge", "captcha"}},
	{"Vercel", "X-Vercel-Mitigated", []string{"challenge", "deny"}},
	{"Sucuri", "X-Sucuri-Block", nil},
}

// bodySigns are markup that only a service's own page has, unlike the scripts that it adds to every page of a site.
var bodySigns = []struct {
	service string
	status  int // 0 for any
	markup  cascadia.Selector
}{
	{"Cloudflare", 0, css(`script:contains("_cf_chl_opt")`)},
	{"Cloudflare", 403, css(`#cf-error-details`)},
	{"Akamai", 0, css(`#sec-cpt-if, #sec-if-cpt-container`)},
	{"Akamai", 403, css(`body:contains("errors.edgesuite.net")`)},
	{"Akamai", 403, css(`body:contains("Reference #18.")`)},
	{"DataDome", 0, css(`script[src*="captcha-delivery.com/"], iframe[src*="captcha-delivery.com/"]`)},
	{"DataDome", 403, css(`:contains("captcha-delivery.com")`)},
	{"HUMAN", 0, css(`meta[content="px-captcha"], #px-captcha:not(form *)`)},
	{"Imperva", 0, css(`iframe[src*="_Incapsula_Resource"], iframe:contains("Incapsula incident ID")`)},
	{"Imperva", 0, css(`head:has(script[src*="_Incapsula_Resource"]):not(:has(title)) + body:empty`)},
	{"Imperva", 403, css(`body:contains("Incapsula incident ID")`)},
	{"Sucuri", 0, css(`script:contains("sucuri_cloudproxy_js")`)},
	{"Sucuri", 403, css(`title:contains("Sucuri WebSite Firewall")`)},
	{"Anubis", 0, css(`script#anubis_challenge, script#anubis_version`)},
}

var css = cascadia.MustCompile

// words spare a page the parser: whatever matches a captcha, or a sign for any status, has one of them. Each begins
// with its rarest byte, by which it is searched for.
var words = []string{"ptcha", "-turnstile", "_cf_chl_opt", "-cpt-", "Incapsula", "_cloudproxy", "bis_"}

// Find names the challenge or refusal that a response is, as in "a challenge of Vercel", or returns "".
func Find(status int, header http.Header, body []byte) string {
	for _, sign := range headerSigns {
		if values := header[sign.name]; len(values) > 0 &&
			(sign.values == nil || slices.Contains(sign.values, strings.ToLower(values[0]))) {
			return "a challenge of " + sign.service
		}
	}
	if len(body) == 0 || len(body) > maxSize || status != http.StatusForbidden && !mayBeChallenge(header, body) {
		return ""
	}
	page, err := html.Parse(bytes.NewReader(body))
	if err != nil {
		return ""
	}
	text := visibleText(page)
	letters := utf8.RuneCountInString(text)
	if letters > maxText {
		return ""
	}
	for _, sign := range bodySigns {
		if (sign.status == 0 || sign.status == status) && sign.markup.MatchFirst(page) != nil {
			return "a challenge of " + sign.service
		}
	}
	if isOnlyCaptcha(page, text, letters) {
		return "a captcha"
	}
	return ""
}

// mayBeChallenge looks for the words in a small HTML page.
func mayBeChallenge(header http.Header, body []byte) bool {
	if kind := header["Content-Type"]; len(kind) > 0 && !strings.Contains(strings.ToLower(kind[0]), "html") {
		return false
	}
	return bytes.Count(body, []byte("<")) <= maxTags &&
		slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(body, []byte(word)) })
}

var (
	captcha = css(`:not(button, input).g-recaptcha, :not(button, input).h-captcha, .cf-turnstile, ` +
		`iframe[src*="captcha" i]:not([src*="size=invisible"]), ` +
		`input[name*="captcha" i]:not([type=hidden]), input[id*="captcha" i]:not([type=hidden])`)
	otherField = css(`textarea:not([name*="captcha" i]), select, ` +
		`input:not([type=hidden i], [type=submit i], [type=button i], [name*="captcha" i], [id*="captcha" i])`)
	demand = regexp.MustCompile(`(?i)\b(a human|are human|you.re human|a (ro)?bot|unusual traffic|security check)\b|` +
		`(solve|complete) (the|this) captcha`)
)

// terseText is the most letters that a captcha's page has unless it makes a demand in English.
const terseText = 100

var link = css(`a[href]:not([href*="//"]):not([href^="#"]):not([href=""])`)

// isOnlyCaptcha reports whether a page has a captcha, and neither another field nor much to read. Unless it demands a
// proof in words that we know, it must also lead nowhere else on its site.
func isOnlyCaptcha(page *html.Node, text string, letters int) bool {
	return captcha.MatchFirst(page) != nil && otherField.MatchFirst(page) == nil &&
		(letters <= terseText && link.MatchFirst(page) == nil || letters <= maxText/2 && demand.MatchString(text))
}

func visibleText(page *html.Node) string {
	var seen []string
	for node := range page.Descendants() {
		if node.Type == html.TextNode && !slices.Contains([]string{"script", "style", "noscript", "title"}, node.Parent.Data) {
			seen = append(seen, strings.Fields(node.Data)...)
		}
	}
	return strings.Join(seen, " ")
}
