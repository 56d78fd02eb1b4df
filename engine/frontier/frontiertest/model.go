package frontiertest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

func modelChecks() []check {
	checks := make([]check, 6)
	for seed := range checks {
		checks[seed] = check{fmt.Sprint("agrees with a model, seed ", seed), func(j *job) {
			j.opts.Order, j.pace.Slots = frontier.Order(seed%3), 3
			m := &model{
				worker: j.open(), random: rand.New(rand.NewPCG(uint64(seed), 0)),
				seen: map[frontier.ID]bool{}, tally: frontier.Tally{},
			}
			m.run()
		}}
	}
	return checks
}

// A model is a frontier as a plain list. It takes random steps beside the real one, and the two must agree.
type model struct {
	*worker

	random   *rand.Rand
	seen     map[frontier.ID]bool
	requests []*modelled // the pending ones, first in first
	tally    frontier.Tally
}

type modelled struct {
	frontier.Entry

	lease   *frontier.Lease
	hasSlot bool
	delayed bool
	done    uint64
}

func (r *modelled) host() string { return weburl.Host(r.Request.URL) }

func (m *model) run() {
	steps := []func(){m.pushSome, m.leaseSome, m.leaseSome, m.finishSome, m.commitSome, m.commitSome}
	for i := range 240 {
		steps[m.random.IntN(len(steps))]()
		if m.info.Durable && i%80 == 79 {
			m.restart()
		}
		m.Len(m.requests, m.pending(), "pending after step %d", i)
	}
}

func (m *model) anyName() string {
	return fmt.Sprintf("%c/%d", 'a'+m.random.IntN(4), m.random.IntN(60))
}

func (m *model) pushSome() {
	entries := make([]frontier.Entry, 1+m.random.IntN(8))
	want := make([]frontier.Verdict, len(entries))
	for i := range entries {
		entry := ranked(m.anyName(), 0, m.random.IntN(3))
		if m.opts.Order != frontier.LevelByLevel {
			entry.Request.Priority = m.random.IntN(3) - 1
		}
		entries[i], want[i] = entry, frontier.Duplicate
		if !m.seen[entry.ID] {
			m.seen[entry.ID], want[i] = true, frontier.Queued
			m.requests = append(m.requests, &modelled{Entry: entry})
		}
	}
	m.Equal(want, m.push(entries...))
}

// head returns the request that is next on a host, or nil if the host may not be asked.
func (m *model) head(host string) *modelled {
	var head *modelled
	var out []*modelled
	slots := 0
	for _, r := range m.requests {
		switch {
		case r.host() != host:
		case r.lease != nil || r.delayed:
			out = append(out, r)
			if r.hasSlot {
				slots++
			}
		case head == nil || m.before(r.Request, head.Request):
			head = r
		}
	}
	shallower := func(r *modelled) bool { return r.Request.Trail.Depth < head.Request.Trail.Depth }
	byLevel := m.opts.Order == frontier.LevelByLevel
	if head == nil || slots == m.pace.Slots || byLevel && slices.ContainsFunc(out, shallower) {
		return nil
	}
	return head
}

func (m *model) before(a, b *spider.Request) bool {
	depth := cmp.Compare(a.Trail.Depth, b.Trail.Depth)
	if m.opts.Order == frontier.DepthFirst {
		depth = -depth
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), depth) < 0
}

func (m *model) leaseSome() {
	n := m.random.IntN(7)
	leases := m.offer(n).Leases
	for _, lease := range leases {
		head := m.head(lease.Slot.Host)
		m.NotNil(head, "%s is leased, but its host may not be asked", lease.Request)
		m.Equal(head.Request.URL, lease.Request.URL)
		m.Equal(head.ID, lease.ID)
		m.Equal(head.Request.Trail.Tries, lease.Request.Trail.Tries)
		m.Equal(head.done, lease.Progress.Done)
		head.lease, head.hasSlot = &lease, true
	}
	if len(leases) < n {
		for _, r := range m.requests {
			m.Nil(m.head(r.host()), "host %s is held back for no reason", r.host())
		}
	}
}

func (m *model) finishSome() {
	for _, r := range m.requests {
		if r.hasSlot && m.random.IntN(4) > 0 {
			m.finish(*r.lease)
			r.hasSlot = false
		}
	}
}

func (m *model) commitSome() {
	var results []frontier.Result
	for _, r := range slices.Clone(m.requests) {
		if r.lease != nil && !r.hasSlot && m.random.IntN(4) > 0 {
			result := m.anyResult(r)
			m.apply(r, result)
			results = append(results, result)
			if result.Request != nil && result.Request.URL != result.Lease.Request.URL {
				break // nothing says in which order two redirects of one checkpoint join a queue
			}
		}
	}
	m.commit(results...)
}

func (m *model) anyResult(r *modelled) frontier.Result {
	result := parsed(*r.lease)
	switch dice := m.random.IntN(40); {
	case dice < 1 && (m.opts.Order != frontier.LevelByLevel || r.Request.Trail.Depth > 0):
		result = retried(*r.lease, never)
	case dice < 6:
		result = retried(*r.lease, 0)
	case dice < 12:
		result = redirected(*r.lease, m.anyName())
	case dice < 16:
		result.Step = frontier.Advanced
	case dice < 20:
		result = failed(*r.lease, "timeout")
	}
	result.Progress.Done = r.done + m.random.Uint64N(2)
	return result
}

func (m *model) apply(r *modelled, result frontier.Result) {
	m.tally.Add(result.Tally)
	r.done = result.Progress.Done
	if result.Step == frontier.Advanced {
		return
	}
	moves := result.Step == frontier.Requeued && weburl.Host(result.Request.URL) != r.host()
	if moves || result.Step != frontier.Requeued {
		m.requests = slices.DeleteFunc(m.requests, func(other *modelled) bool { return other == r })
	}
	if moves {
		m.requests = append(m.requests, r)
	}
	if result.Step == frontier.Requeued {
		r.Request, r.lease, r.delayed = result.Request, nil, !result.Request.NotBefore.IsZero()
	}
}

func (m *model) restart() {
	m.worker = m.reopen()
	m.Equal(m.tally.Sum(frontier.CountParsed), m.info.Tally.Sum(frontier.CountParsed))
	m.Equal(m.tally.Sum(frontier.CountFailed), m.info.Tally.Sum(frontier.CountFailed))
	for _, r := range m.requests {
		r.lease, r.hasSlot = nil, false
	}
}
