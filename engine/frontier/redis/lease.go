package redis

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/codec"
)

// An ask is a lease operation for n requests, whose marks count up from first.
type ask struct {
	*op

	n     int
	first uint64
}

// Lease implements [frontier.Frontier].
func (f *Frontier) Lease(ctx context.Context, n int) (frontier.Offer, error) {
	f.leasing.Lock()
	defer f.leasing.Unlock()
	if err := cmp.Or(ctx.Err(), context.Cause(f.alive)); err != nil {
		return frontier.Offer{}, err
	}
	f.downloading.Add(1)
	defer f.downloading.Add(-1)
	offer, asks, err := f.gather(ctx, n)
	if err == nil {
		offer.Pending, err = f.pending(ctx)
	}
	if err != nil {
		for _, a := range asks {
			a.to.post(newOp("recall", strconv.Itoa(a.n), strconv.FormatUint(a.first, 10)))
		}
		return frontier.Offer{}, err
	}
	f.held.Add(int64(len(offer.Leases)))
	f.downloading.Add(int64(len(offer.Leases)))
	offer.Wait = f.nextAsk()
	return offer, nil
}

// gather asks the partitions until it has n leases or they have no more. It also returns all that it has asked.
func (f *Frontier) gather(ctx context.Context, n int) (offer frontier.Offer, asks []ask, _ error) {
	for {
		round := f.askAround(n - len(offer.Leases))
		asks = append(asks, round...)
		for _, a := range round {
			leases, err := f.receive(ctx, a)
			if err != nil {
				return offer, asks, err
			}
			offer.Leases = append(offer.Leases, leases...)
		}
		if len(round) == 0 || len(offer.Leases) == n {
			return offer, asks, nil
		}
	}
}

// askAround divides n among the partitions that may have something, those with the longest waiting host first.
func (f *Frontier) askAround(n int) []ask {
	var asks []ask
	if n <= 0 {
		// Others must stop leaving slots to a worker that is full. One that holds nothing may be about to end.
		for _, p := range f.parts {
			if p.view().askAt > 0 || f.held.Load() == 0 {
				asks = append(asks, f.ask(p, 0))
			}
		}
		return asks
	}
	type candidate struct {
		*partition

		due int64
	}
	var candidates []candidate
	for _, p := range f.parts {
		p.mu.Lock()
		if p.stirred || p.news.askAt <= p.news.serverTime() {
			candidates = append(candidates, candidate{p, p.news.due})
		}
		p.mu.Unlock()
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.due, b.due) })
	for i, c := range candidates[:min(n, len(candidates))] {
		share := (n + len(candidates) - 1 - i) / len(candidates)
		asks = append(asks, f.ask(c.partition, min(share, batchSize)))
	}
	return asks
}

func (f *Frontier) ask(p *partition, n int) ask {
	p.mu.Lock()
	p.stirred = false
	p.mu.Unlock()
	first := f.newMarks(n)
	return ask{p.send(newOp("lease", strconv.Itoa(n), strconv.FormatUint(first, 10), f.addressLimit())), n, first}
}

// newMarks returns the first of n numbers that no mark of this worker has had.
func (s *session) newMarks(n int) uint64 {
	return s.tokens.Add(uint64(n)) - uint64(n) + 1
}

// addressLimit is one partition's share of the limit, for the hosts of an address lie in all of them.
func (f *Frontier) addressLimit() string {
	if f.opts.PerAddress <= 0 {
		return "0"
	}
	return strconv.Itoa(max(f.opts.PerAddress/len(f.parts), 1))
}

// receive waits for the answer to an ask, and returns the leases that are ready to run.
func (f *Frontier) receive(ctx context.Context, a ask) ([]frontier.Lease, error) {
	reply, err := a.wait(ctx)
	if err != nil {
		return nil, err
	}
	entries, unpaced := reply.at(0), reply.at(1)
	for i := range unpaced.len() {
		host := unpaced.at(i).text()
		a.to.post(newOp("pace", host, packPace(f.opts.Pace(host))))
	}
	if entries.len() == 0 {
		return nil, nil
	}
	leases := make([]frontier.Lease, 0, entries.len())
	for i := range entries.len() {
		lease, move, err := f.decodeLease(ctx, a.to.token(a.first+uint64(i)), entries.at(i).text())
		if err != nil {
			return nil, err
		}
		if move == "" {
			leases = append(leases, lease)
			continue
		}
		// Its worker died half-way through a redirect.
		_, mark := f.mark(lease.Token)
		a.to.post(newOp("unused", lease.Slot.Host, mark))
		if err := f.forward(ctx, []transfer{{lease, move}}); err != nil {
			return nil, err
		}
	}
	return leases, f.cookies.catchUp(ctx, a.to.view().cookies)
}

// decodeLease also returns the name of the move that the request is in the middle of, if any.
func (f *Frontier) decodeLease(ctx context.Context, token uint64, entry string) (frontier.Lease, string, error) {
	host, b, err := decodeEntry(entry)
	if err != nil {
		return frontier.Lease{}, "", f.errorf("%w", err)
	}
	lease := frontier.Lease{
		Entry: b.Entry, Token: token, Slot: frontier.Slot{Host: host, Token: token},
		Progress: frontier.Progress{First: b.first, Done: b.done},
	}
	if b.hasResponse {
		p, _ := f.mark(token)
		stored, err := f.read(ctx, "HGET", f.run.Tags[p.index].key("responses"), string(b.ID[:]))
		if err != nil {
			return lease, "", err
		}
		// It is gone only if the lease is lost already, and then nothing that is done with it will count.
		if stored.text() != "" {
			if lease.Progress.Response, err = codec.Response([]byte(stored.text())); err != nil {
				return lease, "", f.errorf("%w", err)
			}
		}
	}
	return lease, b.note, nil
}

// nextAsk returns how soon a partition should be asked again, or zero if they will all call.
func (f *Frontier) nextAsk() time.Duration {
	var wait time.Duration
	for _, p := range f.parts {
		n := p.view()
		if at := cmp.Or(n.askAt, n.due); at < never && (n.askAt > 0 || at > n.now) {
			until := time.Duration(max(at-n.serverTime(), 1)) * time.Microsecond
			wait = min(cmp.Or(wait, until), until)
		}
	}
	return wait
}

// isBusy reports whether downloads are under way and more are queued. Leases then keep exchanges coming, and pushes
// and results can ride along, which is worth it: an exchange costs as much as several requests.
func (f *Frontier) isBusy() bool {
	pending, _ := f.count()
	return f.downloading.Load() > 0 && pending > f.held.Load()
}

// count adds up the latest news of the partitions.
func (f *Frontier) count() (pending, added int64) {
	for _, p := range f.parts {
		n := p.view()
		pending, added = pending+n.pending, added+n.added
	}
	return pending, added
}

// pending counts the job's requests by the latest news, but says zero only when it is sure. The partitions are heard
// at different times, and a request can pass from one not yet heard to one already heard. So zero takes two rounds
// between which nothing was added: at a moment between them, all were empty at once.
func (f *Frontier) pending(ctx context.Context) (int64, error) {
	pending, added := f.count()
	if f.settings.Wait {
		return max(pending, 1), nil
	}
	for pending == 0 {
		if err := f.onAll(ctx, "look"); err != nil {
			return 0, err
		}
		before := added
		if pending, added = f.count(); added == before {
			break
		}
	}
	return pending, nil
}
