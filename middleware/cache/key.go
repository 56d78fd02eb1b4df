package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// keyOf digests all that tells one response from another. Nothing else of a request is stored.
func keyOf(req *spider.Request) string {
	// A page that sets a cookie and redirects to itself answers differently the second time.
	visits := 0
	for _, earlier := range req.Trail.Redirects {
		if weburl.Redact(earlier) == weburl.Redact(req.URL) {
			visits++
		}
	}
	digest := sha256.New()
	url := weburl.AppendCanonical(nil, req.URL)
	_, _ = fmt.Fprintf(digest, "%q %q %q %d\n", req.Session, req.Method, url, visits)
	for _, name := range slices.Sorted(maps.Keys(req.Header)) {
		switch name {
		case "Cookie", "Referer", "User-Agent", "Accept-Encoding", "Cache-Control", "Pragma":
			// These vary between runs.
		default:
			_, _ = fmt.Fprintf(digest, "%q %q\n", name, req.Header[name])
		}
	}
	_, _ = digest.Write([]byte("\n"))
	_, _ = digest.Write(req.Body)
	return hex.EncodeToString(digest.Sum(nil)[:16])
}
