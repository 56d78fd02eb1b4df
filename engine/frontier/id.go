package frontier

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An ID names a request within a job.
type ID [16]byte

// Fingerprint returns the ID that a request shares with its duplicates: a hash of method, canonical URL and body, and
// of the cookie session, since two users see different pages at one URL.
func Fingerprint(req *spider.Request) ID {
	key := make([]byte, 0, 256)
	key = append(append(key, req.Method...), 0)
	key = append(weburl.AppendCanonical(key, req.URL), 0)
	key = append(append(key, req.Session...), 0)
	return hash(append(key, req.Body...))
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
