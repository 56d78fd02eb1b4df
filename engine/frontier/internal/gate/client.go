package gate

import (
	"container/list"
	"time"

	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/middleware/throttle"
)

// A Client is one frontier's use of a gate. Its methods are safe for concurrent use.
type Client struct {
	gate       *Gate
	pace       func(host string) throttle.Pace
	perAddress int
	wake       chan struct{}
	local      *host // the host "", which is no server and so is not shared

	ready list.List // of tickets that nothing held back when they were last looked at
	open  []*line   // whose address has had room since they were last looked at
	timed timeline

	slots     map[uint64]slot
	lastToken uint64

	quota  throttle.Limit
	shares map[*host]share // nil unless it has a quota
}

type slot struct {
	host            *host
	started, before time.Time // this download's start and the host's previous one
}

// Join returns a new client. Pace gives the pace of a host that the gate does not know. A nil gate stands for a
// private one, a nil pace for one slot, and a perAddress of 0 for no limit.
func (g *Gate) Join(pace func(host string) throttle.Pace, perAddress int) *Client {
	if g == nil {
		g = &Gate{}
	}
	if pace == nil {
		pace = func(string) throttle.Pace { return throttle.Pace{} }
	}
	c := &Client{gate: g, pace: pace, perAddress: perAddress, wake: make(chan struct{}, 1), slots: map[uint64]slot{}}
	if g.whole != nil {
		c.gate, c.quota, c.shares = g.whole, g.quota, map[*host]share{}
	}
	return c
}

// Wake gets a value when [Client.Next] or [Client.Wait] may have a new answer.
func (c *Client) Wake() <-chan struct{} { return c.wake }

// Signal sends a value to Wake unless one is there.
func (c *Client) Signal() { wake.Send(c.wake) }

func (c *Client) host(name string, now time.Time) *host {
	if name == "" {
		if c.local == nil {
			c.local = &host{}
			c.gate.setPace(c.local, c.pace(name), now)
		}
		return c.local
	}
	if h := c.gate.hosts[name]; h != nil {
		return h
	}
	return c.gate.add(name, c.pace(name), now)
}

// Next takes a slot of the next host in turn that has a ticket and may be asked now. The ticket stays valid.
func (c *Client) Next(now time.Time) (host string, token uint64, ok bool) {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	for len(c.timed) > 0 && !c.timed[0].due.After(now) {
		c.timed[0].place(now)
	}
	for t := c.candidate(); t != nil; t = c.candidate() {
		if t.place(now); t.in != &c.ready || t.yields(now) {
			continue
		}
		h := t.host
		token = c.take(h, now)
		t.leave()
		h.tickets = append(without(h.tickets, t), t)
		for _, other := range h.tickets {
			if other.place(now) && other != t {
				other.client.Signal()
			}
		}
		return t.name, token, true
	}
	return "", 0, false
}

// candidate returns the ticket to try next. Those in an address's line have had their turn already, so they go first.
func (c *Client) candidate() *Ticket {
	for len(c.open) > 0 {
		l := c.open[0]
		if l.tickets.Len() > 0 && l.address.busy < l.limit {
			return first(&l.tickets)
		}
		l.open, c.open = false, c.open[1:]
	}
	return first(&c.ready)
}

func (c *Client) take(h *host, now time.Time) (token uint64) {
	c.lastToken++
	c.slots[c.lastToken] = slot{host: h, started: now, before: h.started}
	h.started, h.offered = now, time.Time{}
	h.count(1)
	if c.shares != nil {
		c.shares[h] = share{busy: c.shares[h].busy + 1, started: now}
	}
	return c.lastToken
}

// Wait returns how soon time alone may let Next give more, or 0 if it will not.
func (c *Client) Wait(now time.Time) time.Duration {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	if len(c.timed) == 0 {
		return 0
	}
	return max(c.timed[0].due.Sub(now), 1)
}

// Finish gives a slot back and sets its host's pace. The next download keeps no gap to a slot that was not used.
func (c *Client) Finish(token uint64, pace throttle.Pace, used bool) {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	if s, ok := c.slots[token]; ok {
		now := time.Now()
		c.gate.setPace(s.host, pace, now)
		c.release(token, used, now)
	}
}

// Rest starts no download from a host before the given time.
func (c *Client) Rest(name string, until time.Time) {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	now := time.Now()
	if h := c.host(name, now); until.After(h.rested) {
		h.rested = until
		c.gate.review(h, now)
	}
}

func (c *Client) release(token uint64, used bool, now time.Time) {
	s, ok := c.slots[token]
	if !ok {
		return
	}
	delete(c.slots, token)
	h := s.host
	if h.count(-1); !used && h.started.Equal(s.started) {
		h.started = s.before
	}
	if own, ok := c.shares[h]; ok {
		if own.busy--; !used && own.started.Equal(s.started) {
			own.started = time.Time{} // the gap to the download before was over
		}
		c.shares[h] = own
	}
	c.gate.serve(h, now)
	if h.address != nil {
		c.gate.reopen(h.address, now)
	}
	c.gate.review(h, now)
}

// Close gives back the slots that the client still holds. Its tickets must have been dropped.
func (c *Client) Close() {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	for token := range c.slots {
		c.release(token, true, time.Now())
	}
}
