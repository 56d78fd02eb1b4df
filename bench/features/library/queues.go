package main

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/redis/rueidis"

	"github.com/trawl/trawl/bench/sides/peer"
)

// A queue records which requests are known, and which of those are done.
type queue interface {
	// advance marks one request as done, and returns those of the found ones that are new.
	advance(done string, found []string) (fresh []string)
	close()
}

func newQueue(state string) queue {
	switch {
	case state == "":
		return &inMemory{seen: map[string]bool{}}
	case strings.HasPrefix(state, "redis://"):
		options := rueidis.MustParseURL(state)
		options.DisableCache = true
		return inRedis{peer.Must(rueidis.NewClient(options))}
	default:
		options := &pebble.Options{Logger: silent{pebble.DefaultLogger}}
		options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
		return &onDisk{db: peer.Must(pebble.Open(state, options))}
	}
}

type inMemory struct {
	mu   sync.Mutex
	seen map[string]bool
}

func (q *inMemory) advance(_ string, found []string) (fresh []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, request := range found {
		if !q.seen[request] {
			q.seen[request], fresh = true, append(fresh, request)
		}
	}
	return fresh
}

func (*inMemory) close() {}

// onDisk writes a batch for each page, and syncs only at the end.
type onDisk struct {
	mu sync.Mutex
	db *pebble.DB
}

type silent struct{ pebble.Logger }

func (silent) Infof(string, ...any) {}

func (q *onDisk) advance(done string, found []string) (fresh []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.db.NewIndexedBatch()
	defer batch.Close()
	for _, request := range found {
		if _, value, err := batch.Get([]byte(request)); errors.Is(err, pebble.ErrNotFound) {
			peer.Check(batch.Set([]byte(request), []byte("queued"), nil))
			fresh = append(fresh, request)
		} else {
			peer.Check(err)
			peer.Check(value.Close())
		}
	}
	peer.Check(errors.Join(batch.Set([]byte(done), []byte("done"), nil), batch.Commit(pebble.NoSync)))
	return fresh
}

func (q *onDisk) close() { peer.Check(q.db.Close()) }

// inRedis sends one pipeline for each page.
type inRedis struct{ client rueidis.Client }

func (q inRedis) advance(done string, found []string) (fresh []string) {
	var commands rueidis.Commands
	for _, request := range found {
		commands = append(commands, q.client.B().Hsetnx().Key("requests").Field(request).Value("queued").Build())
	}
	commands = append(commands, q.client.B().Hset().Key("requests").FieldValue().FieldValue(done, "done").Build())
	for i, reply := range q.client.DoMulti(context.Background(), commands...) {
		if peer.Must(reply.AsInt64()) == 1 && i < len(found) {
			fresh = append(fresh, found[i])
		}
	}
	return fresh
}

func (q inRedis) close() { q.client.Close() }
