package frontier

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An ID names a request within a job.
type ID [16]byte

// Fingerprint returns the ID that a request shares with its duplicates: a hash of its key or else of method, canonical
// URL, body and browser input, and of the cookie session, since two users see different pages at one URL. Well-known
// session IDs and tracking parameters in the URL do not count.
func Fingerprint(req *spider.Request) ID { return fingerprint(req, weburl.StripTracking(req.URL)) }

// VerbatimFingerprint is [Fingerprint] with every parameter counted, as the jobs of the first release have it.
func VerbatimFingerprint(req *spider.Request) ID { return fingerprint(req, req.URL) }

func fingerprint(req *spider.Request, url string) ID {
	session := req.Session
	if first := req.Trail.FirstSession; first != nil { // so that a change of session makes no page new
		session = *first
	}
	if req.Key != "" { // with the host, since a shared frontier keeps its seen set by host
		return hash([]byte("key\x00" + weburl.Host(url) + "\x00" + session + "\x00" + req.Key))
	}
	key := make([]byte, 0, 256)
	key = append(append(key, req.Method...), 0)
	key = append(weburl.AppendCanonical(key, url), 0)
	key = append(append(key, session...), 0)
	return hash(appendInput(append(key, req.Body...), req.Render))
}

// appendInput adds what a browser's steps enter on the page, which tells requests apart as a form's body does.
func appendInput(key []byte, how *spider.Render) []byte {
	if how == nil {
		return key
	}
	for _, step := range how.Steps {
		if input := step.Value + step.Press + step.Script; input != "" {
			key = append(append(key, 0), input...)
		}
	}
	return key
}

// Derive returns an ID that depends on id, other and n alone.
func (id ID) Derive(other ID, n uint64) ID {
	key := append(append(make([]byte, 0, 40), id[:]...), other[:]...)
	return hash(binary.BigEndian.AppendUint64(key, n))
}

func hash(key []byte) ID {
	sum := sha256.Sum256(key)
	return ID(sum[:len(ID{})])
}
