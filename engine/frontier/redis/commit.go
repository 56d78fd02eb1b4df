package redis

import (
	"context"
	"encoding/binary"
	"strconv"

	"github.com/trawl/trawl/engine/frontier"
)

// Commit implements [frontier.Frontier]. How soon the server syncs it is up to its appendfsync setting.
func (f *Frontier) Commit(ctx context.Context, checkpoint frontier.Checkpoint) error {
	if err := f.cookies.publish(ctx); err != nil {
		return err
	}
	results := fanOut{name: "settle"}
	moves := map[int]string{}
	for i, result := range checkpoint.Results {
		p, mark := f.mark(result.Lease.Token)
		if result.Step == frontier.Requeued && f.partitionFor(result.Request) != p {
			move := randomID()
			moves[i] = string(move[:])
		}
		o := results.next(p, i)
		f.addStep(o, mark, result, moves[i])
		o.add(strconv.Itoa(len(result.Tally)))
		for counter, n := range result.Tally {
			o.add(pair(counter.Name, counter.Cause), itoa(n))
		}
		f.addState(o, result.State)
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
		f.log.Warn("results do not count, for their leases had expired and another worker repeats them", "results", lost)
	}
	if len(checkpoint.State) > 0 {
		if _, err := f.parts[0].send(f.addState(kept("save"), checkpoint.State)).wait(ctx); err != nil {
			return err
		}
	}
	return f.forward(ctx, transfers)
}

// addStep adds what a result does to its request. One that moves to another partition stays leased for now.
func (f *Frontier) addStep(o *op, mark string, result frontier.Result, move string) {
	lease := result.Lease
	stored := f.stored[lease.Token] || result.Progress.Response == lease.Progress.Response
	delete(f.stored, lease.Token)

	b := newBody(lease.ID, lease.Request, result.Progress)
	switch {
	case result.Step == frontier.Parsed || result.Step == frontier.Skipped:
		o.add("done", mark)
		return
	case result.Step == frontier.Failed:
		b.note = pair(result.Cause, result.Detail)
		o.add("fail", mark, "", "0")
	case result.Step == frontier.Advanced:
		f.stored[lease.Token] = b.hasResponse
		o.add("advance", mark, "", "0")
	case move != "":
		b.Request, b.note = result.Request, move
		o.add("advance", mark, "", "0")
	default:
		b.Request = result.Request
		o.add("requeue", mark, place(b.Request, f.run.Order), delay(b.Request))
	}
	if stored {
		o.add(b.encode(), "")
	} else {
		o.add(b.encode(), encodeResponse(result.Progress.Response))
	}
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
	arrivals := make([]*op, len(transfers))
	departures := fanOut{name: "settle"}
	for i, t := range transfers {
		req, progress := t.lease.Request, t.lease.Progress
		arrivals[i] = s.partitionFor(req).send(kept("arrive", t.move, place(req, s.run.Order), delay(req),
			newBody(t.lease.ID, req, progress).encode(), encodeResponse(progress.Response)))
		p, mark := s.mark(t.lease.Token)
		departures.next(p, i).add("done", mark, "0", "0")
	}
	if err := waitAll(ctx, arrivals); err != nil {
		return err
	}
	return departures.run(ctx, func(int, bool) {})
}

// stampSize is the length of the time before each value of the state. A value lies in the partition of the result
// that saved it, so that both count or neither does, and the newest of a key's values is the one in force.
const stampSize = 8

func (f *Frontier) addState(o *op, state map[string][]byte) *op {
	o.add(strconv.Itoa(len(state)))
	for key, value := range state {
		stamp := binary.BigEndian.AppendUint64(nil, uint64(f.stampAfter(f.parts[0].view().serverTime()))) //nolint:gosec // a time
		o.add(key, string(append(stamp, value...)))
	}
	return o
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
	f.stampAfter(int64(binary.BigEndian.Uint64(value))) //nolint:gosec // a time
	return value[stampSize:], nil
}
