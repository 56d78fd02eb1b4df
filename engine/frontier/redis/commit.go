package redis

import (
	"context"
	"encoding/binary"

	"github.com/trawl/trawl/engine/frontier"
)

// Commit implements [frontier.Frontier]. How soon the server syncs it is up to its appendfsync setting.
func (f *Frontier) Commit(ctx context.Context, checkpoint frontier.Checkpoint) error {
	if err := f.cookies.publish(ctx); err != nil {
		return err
	}
	results := fanOut{name: "settle", unhurried: f.isBusy()}
	moves := map[int]string{}
	for i, result := range checkpoint.Results {
		p, mark := f.mark(result.Lease.Token)
		if result.Step == frontier.Requeued && f.partitionFor(result.Request) != p {
			move := randomID()
			moves[i] = string(move[:])
		}
		results.next(p, i).add(mark, packTally(result.Tally), f.change(result, moves[i]))
	}
	for _, batch := range results.batches {
		sum := frontier.Tally{}
		for _, i := range batch.indexes {
			sum.Add(checkpoint.Results[i].Tally)
		}
		batch.add(packTally(sum))
	}

	var transfers []transfer
	lost := 0
	err := results.run(ctx, func(i int, counted bool) {
		result := checkpoint.Results[i]
		if result.Step != frontier.Advanced {
			f.held.Add(-1)
		}
		if !counted {
			lost++
		} else if move := moves[i]; move != "" {
			result.Lease.Request, result.Lease.Progress = result.Request, result.Progress
			transfers = append(transfers, transfer{result.Lease, move})
		}
	})
	if err != nil {
		return err
	}
	if lost > 0 {
		f.log.Warn("leases had expired, so their pages are done again", "results", lost)
	}
	if len(checkpoint.State) > 0 {
		if _, err := f.parts[0].send(kept("save", f.packState(checkpoint.State))).wait(ctx); err != nil {
			return err
		}
	}
	return f.forward(ctx, transfers)
}

// change packs what a result does to its request and to the state. One that moves to another partition stays leased.
func (f *Frontier) change(result frontier.Result, move string) string {
	lease, response := result.Lease, result.Progress.Response
	if f.stored[lease.Token] || response == lease.Progress.Response {
		response = nil
	}
	delete(f.stored, lease.Token)

	step, to, wait := "advance", "", "0"
	b := newBody(lease.ID, lease.Request, result.Progress)
	switch {
	case result.Step == frontier.Parsed || result.Step == frontier.Skipped:
		if len(result.State) == 0 {
			return ""
		}
		return string(pack(nil, "done", to, wait, "", "", f.packState(result.State)))
	case result.Step == frontier.Failed:
		step, b.note = "fail", pair(result.Cause, result.Detail)
	case result.Step == frontier.Advanced:
		f.stored[lease.Token] = b.hasResponse
	case move != "":
		b.Request, b.note = result.Request, move
	default:
		b.Request = result.Request
		step, to, wait = "requeue", place(b.Request, f.run.Order), delay(b.Request)
	}
	return string(pack(nil, step, to, wait, b.encode(), encodeResponse(response), f.packState(result.State)))
}

// A transfer is a leased request whose new URL belongs to another partition.
type transfer struct {
	lease frontier.Lease
	move  string
}

// forward ends moves between partitions. A move has three steps: the lease notes its name, the other partition adds
// the request unless it has seen that name, and the lease is settled. Whoever takes the lease over after a crash finds
// the note and repeats the last two, so the request is neither lost nor doubled, and is pending somewhere all along.
func (s *session) forward(ctx context.Context, transfers []transfer) error {
	ops := make([]*op, len(transfers))
	for i, t := range transfers {
		req, progress := t.lease.Request, t.lease.Progress
		ops[i] = s.partitionFor(req).send(kept("arrive", t.move, place(req, s.run.Order), delay(req),
			newBody(t.lease.ID, req, progress).encode(), encodeResponse(progress.Response)))
	}
	if err := waitAll(ctx, ops); err != nil {
		return err
	}
	for i, t := range transfers {
		p, mark := s.mark(t.lease.Token)
		ops[i] = p.send(newOp("depart", mark))
	}
	return waitAll(ctx, ops)
}

// stampSize is the length of the time before each value of the state. A value lies in the partition of the result
// that saved it, so that both count or neither does, and the newest of a key's values is the one in force.
const stampSize = 8

func (f *Frontier) packState(state map[string][]byte) string {
	var packed []byte
	for key, value := range state {
		stamp := f.stampAfter(f.parts[0].view().serverTime())
		packed = pack(packed, key, string(append(binary.BigEndian.AppendUint64(nil, uint64(stamp)), value...)))
	}
	return string(packed)
}

// stampAfter returns a stamp that is later than t and than all that this worker has made.
func (f *Frontier) stampAfter(t int64) int64 {
	for {
		old := f.stamp.Load()
		if stamp := max(old, t) + 1; f.stamp.CompareAndSwap(old, stamp) {
			return stamp
		}
	}
}

// Load implements [frontier.Frontier].
func (f *Frontier) Load(ctx context.Context, key string) ([]byte, error) {
	newest := ""
	for _, t := range f.run.Tags {
		value, err := f.read(ctx, "HGET", t.key("state"), key)
		if err != nil {
			return nil, err
		}
		newest = max(newest, value.text())
	}
	if len(newest) <= stampSize {
		return nil, nil
	}
	value := []byte(newest)
	f.stampAfter(int64(binary.BigEndian.Uint64(value)))
	return value[stampSize:], nil
}
