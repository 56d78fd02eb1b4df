package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// A key is all that tells one response from another. Nothing else of a request is stored.
type key struct {
	request string // a digest, with the log-in and the cookies that the user gave
	state   uint64 // the choices that the site keeps in cookies, which may depend on the order of the pages
}

func keyOf(ctx context.Context, req *spider.Request) key {
	visitor := hint.VisitorOf(ctx)
	if visitor == nil {
		visitor = &hint.Visitor{Own: req.Header["Cookie"]}
	}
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
	if visitor.Account != 0 || len(visitor.Own) > 0 {
		_, _ = fmt.Fprintf(digest, "%x %q\n", visitor.Account, visitor.Own)
	}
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
	return key{hex.EncodeToString(digest.Sum(nil)[:16]), visitor.State}
}
