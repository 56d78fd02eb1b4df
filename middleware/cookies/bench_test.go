package cookies_test

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/publicsuffix"

	"github.com/trawl/trawl/middleware/cookies"
)

// BenchmarkVersus makes one request's Cookie header and takes in a renewed cookie, with more cookies for a site and
// with more sites.
func BenchmarkVersus(b *testing.B) {
	for _, tt := range []struct {
		name           string
		sites, cookies int
	}{
		{"cookies/small", 1, 15}, {"cookies/large", 1, 150},
		{"cookie-hosts/small", 1000, 3}, {"cookie-hosts/large", 10_000, 3},
	} {
		var lines, pairs, urls []string
		for n := range tt.cookies {
			pairs = append(pairs, fmt.Sprintf("name%d=%032d", n, n))
			lines = append(lines, pairs[n]+"; Path=/; Expires=Fri, 01 Jan 2100 00:00:00 GMT; HttpOnly")
		}
		for n := range tt.sites {
			urls = append(urls, fmt.Sprintf("https://www.shop%d.co.uk/books/1", n))
		}
		measure := func(b *testing.B, visit func(url string, lines ...string) (sent string)) {
			for _, url := range urls {
				visit(url, lines...)
			}
			want := strings.Join(pairs, "; ")
			for n := 0; b.Loop(); n++ {
				if sent := visit(urls[n%len(urls)], lines[0]); sent != want {
					b.Fatal("sent ", sent)
				}
			}
		}
		b.Run(tt.name+"/trawl", func(b *testing.B) {
			jars := cookies.New()
			measure(b, func(url string, lines ...string) string { return visit(jars, url, lines...) })
		})
		b.Run(tt.name+"/library", func(b *testing.B) {
			jar, err := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List})
			require.NoError(b, err)
			measure(b, func(address string, lines ...string) string {
				u, _ := url.Parse(address)
				var sent []string
				for _, c := range jar.Cookies(u) {
					sent = append(sent, c.Name+"="+c.Value)
				}
				jar.SetCookies(u, (&http.Response{Header: http.Header{"Set-Cookie": lines}}).Cookies())
				return strings.Join(sent, "; ")
			})
		})
	}
}
