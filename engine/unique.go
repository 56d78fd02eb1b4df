package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
)

// uniqueKeys are the keys that have passed a Unique stage in a durable job's run. A key is held here while its item
// is on the way, and is in the job's state from the item's commit on. Among workers, the first request to
// claim a key has it.
type uniqueKeys struct {
	frontier frontier.Frontier
	shared   frontier.Shared // nil unless other workers have keys on the way too
	control  *control

	mu   sync.Mutex
	held map[frontier.ID]*outputBuffer
}

// stateKey returns the name under which the job's state has a key.
func stateKey(key frontier.ID) string { return "unique/" + string(key[:]) }

// add holds a key for a lease, unless another has it on the way, or isCommitted finds that the job has it.
func (u *uniqueKeys) add(
	ctx context.Context, key frontier.ID, lease frontier.Lease, by *outputBuffer, isCommitted func() (bool, error),
) (isNew bool, err error) {
	mine := true
	if u.shared != nil {
		if mine, err = u.shared.ClaimKey(ctx, lease, key); err != nil {
			return false, u.control.fatal(ctx, err)
		}
	}
	u.mu.Lock()
	holder := u.held[key]
	free := holder == nil || holder != by && holder.request == by.request // whose earlier lease has run out
	if mine = mine && free; mine {
		u.held[key] = by
	}
	u.mu.Unlock()
	if !mine {
		if holder != nil && holder != by {
			holder.pin() // or a crash could keep this drop, and the holder's page then come without the item
		}
		return false, nil
	}
	if committed, err := isCommitted(); committed || err != nil {
		u.release(key, by)
		return false, u.control.fatal(ctx, err)
	}
	by.holdsKey()
	return true, nil
}

func (u *uniqueKeys) release(key frontier.ID, by *outputBuffer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.held[key] == by {
		delete(u.held, key)
	}
}

// itemKeys are the new keys of one item.
type itemKeys struct {
	job    *uniqueKeys
	scrape *scrape
	stages []string // that the item has met

	held, toSave []frontier.ID
}

func (s *scrape) newKeys() *itemKeys { return &itemKeys{job: s.unique, scrape: s} }

func (k *itemKeys) Add(ctx context.Context, stage, key string) (isNew bool, err error) {
	namesakes := 0 // stages that one function has made
	for _, met := range k.stages {
		if met == stage {
			namesakes++
		}
	}
	if k.stages = append(k.stages, stage); key == "" {
		return true, nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", stage, namesakes, key))
	return k.addID(ctx, frontier.ID(sum[:16]))
}

func (k *itemKeys) addID(ctx context.Context, id frontier.ID) (isNew bool, err error) {
	isNew, err = k.hold(ctx, id, func() (bool, error) {
		stored, err := k.job.frontier.Load(ctx, stateKey(id))
		return stored != nil, err
	})
	if isNew {
		k.toSave = append(k.toSave, id)
	}
	return isNew, err
}

// hold is addID for a key whose commit the caller can tell by something else that it saves.
func (k *itemKeys) hold(ctx context.Context, id frontier.ID, isCommitted func() (bool, error)) (isNew bool, err error) {
	if isNew, err = k.job.add(ctx, id, k.scrape.lease, &k.scrape.output, isCommitted); isNew {
		k.held = append(k.held, id)
	}
	return isNew, err
}

func (k *itemKeys) commitWith(b *batch) {
	if k == nil {
		return
	}
	for _, key := range k.toSave {
		b.save(stateKey(key), []byte{1})
	}
	job, by := k.job, &k.scrape.output
	for _, key := range k.held {
		b.release = append(b.release, func() { job.release(key, by) })
	}
	k.toSave, k.held = nil, nil
}
