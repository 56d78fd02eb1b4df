package disk

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"path/filepath"

	"github.com/trawl/trawl/engine/frontier"
)

// scanBytes is about how much Scan reads while it has the job's lock.
const scanBytes = 256 << 10

var _ frontier.Scanner = (*job)(nil)

func (j *job) Scan(ctx context.Context, prefix string) iter.Seq2[frontier.Value, error] {
	return func(yield func(frontier.Value, error) bool) {
		for from := prefix; ; {
			values, err := j.readState(from, after(prefix))
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(frontier.Value{}, err)
				return
			}
			if len(values) == 0 {
				return
			}
			for _, value := range values {
				if !yield(value, nil) {
					return
				}
				from = value.Key + "\x00"
			}
		}
	}
}

// readState returns the first values of the state from one key up to another.
func (j *job) readState(from, to string) (values []frontier.Value, _ error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	size, kind := 0, stateKey(from)[:1]
	for key, data := range j.store.between(kind+from, kind+to) {
		values = append(values, frontier.Value{Key: key[len(kind):], Data: bytes.Clone(data)})
		if size += len(key) + len(data); size >= scanBytes {
			break
		}
	}
	return values, j.folder.wrap(j.store.failure())
}

// CacheDir returns a folder for the responses that the job's next run is to revalidate.
func (j *job) CacheDir() string { return filepath.Join(j.folder.dir, ".trawl-cache") }
