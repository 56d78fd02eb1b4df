package cache

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A key is a digest of a request, without the cookies that the site gave. Nothing else of a request is stored. The
// first half names its files, and the second encrypts the cookies in them.
type key [sha256.Size]byte

func (k key) id() [16]byte { return [16]byte(k[:16]) }

// name returns the file of the request's nth copy.
func (k key) name(n int) string {
	if n == 0 {
		return hex.EncodeToString(k[:16])
	}
	return fmt.Sprintf("%x.%d", k[:16], n)
}

func (k key) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(k[16:])              // fails only for a key of another length
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and this for another cipher
	return aead
}

// keyOf takes the request's own Cookie header, and the digest of the other cookies that the user gave.
func keyOf(req *spider.Request, own []string, given uint64) key {
	// A page that sets a cookie and redirects to itself answers differently the second time.
	visits := 0
	for _, earlier := range req.Trail.Redirects {
		if weburl.Redact(earlier) == weburl.Redact(req.URL) {
			visits++
		}
	}
	digest := sha256.New()
	url := weburl.AppendCanonical(nil, req.URL)
	_, _ = fmt.Fprintf(digest, "%q %q %q %d\n", running.Unpooled(req.Session), req.Method, url, visits)
	if given != 0 || len(own) > 0 {
		_, _ = fmt.Fprintf(digest, "%x %q\n", given, own)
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
	return key(digest.Sum(nil))
}
