package redis

import (
	"context"
	"encoding/binary"

	"github.com/trawl/trawl/engine/frontier"
)

// Push implements [frontier.Frontier]. Most links lead to pages that this worker has met lately, and those cost the
// server nothing.
func (f *Frontier) Push(ctx context.Context, entries []frontier.Entry) ([]frontier.Verdict, error) {
	// Cookies first: another worker may lease a child at once.
	if err := f.cookies.publish(ctx); err != nil {
		return nil, err
	}
	return f.push(ctx, f.isBusy(), entries, f.seen.add)
}

// push sends the entries that may be new.
func (s *session) push(
	ctx context.Context, unhurried bool, entries []frontier.Entry, mayBeNew func(frontier.ID) bool,
) ([]frontier.Verdict, error) {
	verdicts := make([]frontier.Verdict, len(entries))
	pushes := fanOut{name: "push", kept: true, unhurried: unhurried}
	for i, e := range entries {
		verdicts[i] = frontier.Duplicate
		if mayBeNew(e.ID) {
			pushes.next(s.partitionFor(e.Request), i).
				add(string(e.ID[:]), place(e.Request, s.run.Order), delay(e.Request), body{Entry: e}.encode())
		}
	}
	err := pushes.run(ctx, func(i int, isNew bool) {
		if isNew {
			verdicts[i] = frontier.Queued
		}
	})
	return verdicts, err
}

// A seenCache holds IDs that the server has, or will have with the next exchange, in 2 MiB. Each ID has one place and
// takes it from the one before.
type seenCache [1 << 17]frontier.ID

// add reports whether id was missing.
func (c *seenCache) add(id frontier.ID) bool {
	at := &c[binary.LittleEndian.Uint32(id[:])%uint32(len(c))]
	missing := *at != id || id == frontier.ID{}
	*at = id
	return missing
}

// Claim implements [frontier.Frontier].
func (f *Frontier) Claim(ctx context.Context, lease frontier.Lease, id frontier.ID) (bool, error) {
	if id == lease.ID {
		return true, nil
	}
	p := f.partitionFor(lease.Request)
	reply, err := p.send(kept("claim", string(id[:]), string(lease.ID[:]))).wait(ctx)
	return reply.int() == 1, err
}
