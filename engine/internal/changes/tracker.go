// Package changes compares a run's items with those of the job's earlier runs.
//
// The job's state has a record for each item and each page, with the number of the last run that found it. This
// package reads the records and decides, and the engine commits its writes together with the items. So each change is
// given once, whenever the process dies. An item is compared as it comes, and what a finished run has not found is
// swept up at its end.
package changes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/trawl/trawl/engine/frontier"
)

// The keys of the state. A spider's own keys are text, so the zero byte keeps these apart from them.
const (
	headerKey = frontier.PersistentPrefix + "\x00changes"
	itemKeys  = headerKey + "/item/"
	pageKeys  = headerKey + "/page/"

	deferredKeys = "changes/deferred/" // the items that wait for the end of the run
	lostKeys     = "changes/lost/"     // the pages that have lost an item
	lastPageKey  = "changes/last"      // the last request to get an outcome
)

// A Store is the job's committed state.
type Store interface {
	Load(ctx context.Context, key string) ([]byte, error)
	Scan(ctx context.Context, prefix string) iter.Seq2[frontier.Value, error]
}

// Writes are values to commit to the state. A nil one deletes its key.
type Writes map[string][]byte

// A header says which run has last compared, and by which key.
type header struct {
	Run    frontier.ID
	Number uint32 // from 1
	Key    []string
}

func loadHeader(ctx context.Context, store Store) (h header, err error) {
	data, err := store.Load(ctx, headerKey)
	if data != nil {
		err = json.Unmarshal(data, &h)
	}
	return h, err
}

// A Tracker compares the items of one run. It is safe for concurrent use.
type Tracker struct {
	store       Store
	key, ignore []string
	run         uint32
}

// Open returns the tracker for a job's run, and what to commit before the first page.
func Open(ctx context.Context, store Store, job frontier.Job, key, ignore []string) (*Tracker, Writes, error) {
	h, err := loadHeader(ctx, store)
	key = slices.Sorted(slices.Values(key))
	switch {
	case err != nil:
		return nil, nil, err
	case h.Number > 0 && !slices.Equal(h.Key, key):
		return nil, nil, fmt.Errorf("the job matches its items by the key %q, not %q; give the same --key, or begin "+
			"another job", h.Key, key)
	case h.Run != job.Run && len(job.Tally) > 0:
		return nil, nil, errors.New("the job's run began without --changes; finish it without, and the next run can compare")
	case h.Run != job.Run:
		h = header{Run: job.Run, Number: h.Number + 1, Key: key}
	}
	data, err := json.Marshal(h)
	return &Tracker{store: store, key: key, ignore: ignore, run: h.Number}, Writes{headerKey: data}, err
}

// RefuseIfTracked fails for a run that began with a tracker, whose pages must all go through one.
func RefuseIfTracked(ctx context.Context, store Store, job frontier.Job) error {
	h, err := loadHeader(ctx, store)
	if err == nil && h.Run == job.Run {
		err = errors.New("the job's run began with --changes; give that again to resume it")
	}
	return err
}

// SweepID names the sweep that is due when no request is left. It is the same for all workers, until more pages are
// visited, as after a retry of those that failed.
func (t *Tracker) SweepID(ctx context.Context) (frontier.ID, error) {
	last, err := t.store.Load(ctx, lastPageKey)
	return hash([]byte("sweep"), last), err
}
