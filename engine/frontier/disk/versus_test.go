package disk

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/codec"
	"github.com/trawl/trawl/engine/frontier/internal/schedule"
	"github.com/trawl/trawl/engine/frontier/internal/versus"
	"github.com/trawl/trawl/internal/weburl"
)

// The library's side has the same caches, encoding and syncs. It has no slots, priorities or history of pages.
func BenchmarkVersus(b *testing.B) {
	versus.Run(b, 10_000, func(b *testing.B) frontier.Frontier { return New(b.TempDir(), Options{}) }, openBatches)
}

// batches is Pebble with a key for each ID seen, and one for each queued request under its host.
type batches struct {
	b      *testing.B
	db     *pebble.DB
	batch  *pebble.Batch
	serial uint64
	turns  versus.Turns
	last   map[string]string // the key that each host gave last
}

func openBatches(b *testing.B) versus.Queue {
	opts := &pebble.Options{
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		CacheSize:          cacheSize, MemTableSize: memTableSize, Logger: quiet{},
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(b.TempDir(), opts)
	require.NoError(b, err)
	return &batches{b: b, db: db, batch: db.NewIndexedBatch(), last: map[string]string{}}
}

func (q *batches) check(err error) {
	if err != nil {
		q.b.Fatal(err)
	}
}

func (q *batches) Push(entries []frontier.Entry) {
	var record []byte
	for _, e := range entries {
		seen := append([]byte("s"), e.ID[:]...)
		if _, closer, err := q.batch.Get(seen); !errors.Is(err, pebble.ErrNotFound) {
			q.check(err)
			q.check(closer.Close())
			continue
		}
		host := weburl.Host(e.Request.URL)
		q.serial++
		q.turns.Add(host)
		record = codec.AppendRequest(append(record[:0], e.ID[:]...), e.Request)
		q.check(q.batch.Set(seen, nil, nil))
		q.check(q.batch.Set(binary.BigEndian.AppendUint64([]byte("q"+host+"\x00"), q.serial), record, nil))
	}
}

func (q *batches) Take(n int) (taken []frontier.Entry) {
	it, err := q.batch.NewIter(nil)
	q.check(err)
	for _, host := range q.turns.Next(n) {
		it.SeekGE([]byte(max("q"+host, q.last[host]) + "\x00"))
		id, req, err := schedule.Read(it.Value())
		q.check(err)
		q.check(q.batch.Delete(it.Key(), nil))
		q.last[host], taken = string(it.Key()), append(taken, frontier.Entry{ID: id, Request: req})
	}
	q.check(it.Close())
	return taken
}

func (q *batches) Done() {
	q.check(q.batch.Commit(pebble.Sync))
	q.check(q.batch.Close())
	q.batch = q.db.NewIndexedBatch()
}

func (q *batches) Close() { q.check(errors.Join(q.batch.Close(), q.db.Close())) }
