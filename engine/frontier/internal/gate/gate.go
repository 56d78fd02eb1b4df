// Package gate says when a host may be asked. It counts download slots by host and by address, and enforces gaps and
// rests, for one frontier or for several in a process.
//
// Each frontier is a [Client] and holds a [Ticket] for each host that it has work for. A ticket waits in the one place
// that fits what holds it back, so no operation looks at all hosts.
package gate

import (
	"slices"
	"sync"
	"time"

	"github.com/trawl/trawl/middleware/throttle"
)

const (
	// An idle host is forgotten after this long, once there are more than keepHosts.
	forgetAfter = time.Minute
	keepHosts   = 1024
	// grace is how long a free slot is kept for the client whose turn it is. That client may be paused or busy.
	grace = 20 * time.Millisecond
)

// A Gate holds the state of hosts. The zero value is ready to use.
type Gate struct {
	mu        sync.Mutex // guards all of the gate, its clients and their tickets
	hosts     map[string]*host
	addresses map[string]*address
	sweepAt   int // the number of hosts at which to forget the idle ones

	// A gate from Within has only these.
	whole *Gate
	quota throttle.Limit
}

type host struct {
	slots   int
	busy    int
	gap     time.Duration
	started time.Time // of the last download
	rested  time.Time // when the rest ends
	address *address

	tickets []*Ticket   // one for each client with work here, the longest unserved first
	offered time.Time   // until when a free slot is kept for a ticket whose turn it is
	permits []*permit   // first come, first served, and before all tickets
	timer   *time.Timer // serves the permits when a gap or rest ends
}

type address struct {
	name   string
	hosts  int
	busy   int
	lines  []*line // of tickets that only this address holds back
	asking []*host // with permits that only this address holds back
}

// opens returns when the host's gap and rest are over.
func (h *host) opens() time.Time {
	if afterGap := h.started.Add(h.gap); afterGap.After(h.rested) {
		return afterGap
	}
	return h.rested
}

// crowded reports whether the host's address has no room for another download by c.
func (h *host) crowded(c *Client) bool {
	return h.address != nil && c.perAddress > 0 && h.address.busy >= max(c.perAddress, h.slots)
}

func (g *Gate) add(name string, pace throttle.Pace, now time.Time) *host {
	if g.hosts == nil {
		g.hosts = map[string]*host{}
	}
	if len(g.hosts) >= g.sweepAt {
		g.sweep(now)
	}
	h := &host{}
	g.setPace(h, pace, now)
	g.hosts[name] = h
	return h
}

func (g *Gate) sweep(now time.Time) {
	for name, h := range g.hosts {
		if h.busy+len(h.tickets)+len(h.permits) == 0 && now.Sub(h.opens()) > forgetAfter {
			g.leaveAddress(h, now)
			delete(g.hosts, name)
		}
	}
	g.sweepAt = max(keepHosts, 2*len(g.hosts))
}

func (g *Gate) setPace(h *host, pace throttle.Pace, now time.Time) {
	h.slots, h.gap = max(pace.Slots, 1), pace.Gap
	if end := now.Add(pace.Rest); pace.Rest > 0 && end.After(h.rested) {
		h.rested = end
	}
	if pace.Address == "" || h.address != nil && h.address.name == pace.Address {
		return
	}
	g.leaveAddress(h, now)
	if g.addresses == nil {
		g.addresses = map[string]*address{}
	}
	if h.address = g.addresses[pace.Address]; h.address == nil {
		h.address = &address{name: pace.Address}
		g.addresses[pace.Address] = h.address
	}
	h.address.hosts++
	h.address.busy += h.busy
}

func (g *Gate) leaveAddress(h *host, now time.Time) {
	a := h.address
	if a == nil {
		return
	}
	h.address = nil
	a.busy -= h.busy
	if a.hosts--; a.hosts == 0 {
		delete(g.addresses, a.name)
	}
	a.asking = without(a.asking, h)
	g.reopen(a, now)
}

func (h *host) count(downloads int) {
	h.busy += downloads
	if h.address != nil {
		h.address.busy += downloads
	}
}

// review acts on a change at h: permits are served first, and the tickets go where they now belong.
func (g *Gate) review(h *host, now time.Time) {
	g.serve(h, now)
	for _, t := range h.tickets {
		if t.place(now) {
			t.client.Signal()
		}
	}
}

// reopen acts on room at an address.
func (g *Gate) reopen(a *address, now time.Time) {
	asking := a.asking
	a.asking = nil
	for _, h := range asking {
		g.review(h, now)
	}
	a.lines = slices.DeleteFunc(a.lines, func(l *line) bool { return l.tickets.Len() == 0 })
	for _, l := range a.lines {
		if !l.open && a.busy < l.limit {
			l.open = true
			l.client.open = append(l.client.open, l)
			l.client.Signal()
		}
	}
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(v T) bool { return v == unwanted })
}
