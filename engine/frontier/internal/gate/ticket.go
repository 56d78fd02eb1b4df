package gate

import (
	"container/heap"
	"container/list"
	"slices"
	"time"
)

// A Ticket says that a client has work for a host. It is in the client's ready list, in its timeline, in the line of an
// address, or nowhere while the host has no free slot.
type Ticket struct {
	client *Client
	name   string
	host   *host
	absent bool // it has let its turn pass, and is not waited for until its client asks again

	in      *list.List
	element *list.Element
	due     time.Time // if not zero, the ticket is in the timeline
	index   int       // in the timeline
}

// A line holds one client's tickets that wait for an address to have fewer than limit downloads.
type line struct {
	client  *Client
	address *address
	limit   int
	tickets list.List
	open    bool // it is in client.open
}

// Want returns a ticket for a host that the client has none for.
func (c *Client) Want(name string) *Ticket {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	now := time.Now()
	t := &Ticket{client: c, name: name, host: c.host(name, now)}
	t.host.tickets = append(t.host.tickets, t)
	if t.place(now) {
		c.Signal()
	}
	return t
}

// Drop ends the ticket.
func (t *Ticket) Drop() {
	g := t.client.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	t.leave()
	t.host.tickets = without(t.host.tickets, t)
	g.review(t.host, time.Now())
}

// place moves the ticket to where it belongs, and reports whether its client should hear of it.
func (t *Ticket) place(now time.Time) (news bool) {
	h, c := t.host, t.client
	switch opens := c.opens(h); {
	case h.busy >= h.slots || c.isFull(h) || h.nextPermit(now) >= 0:
		t.leave()
		return false
	case opens.After(now):
		return t.sleep(opens)
	case h.crowded(c):
		t.join(&h.address.line(c, max(c.perAddress, h.slots)).tickets)
		return false
	case t.in == &c.ready:
		return false
	}
	// A ticket from a line has waited its turn, and would lose the address to others at the end of the list.
	lined := t.in != nil
	if t.join(&c.ready); lined {
		c.ready.MoveToFront(t.element)
	}
	return true
}

// yields reports whether a ready ticket steps aside for a while, because other clients have waited longer for the
// host's last free slots.
func (t *Ticket) yields(now time.Time) bool {
	h := t.host
	t.absent = false
	ahead, free := h.tickets[:slices.Index(h.tickets, t)], h.slots-h.busy
	if h.gap > 0 {
		free = 1
	}
	for _, other := range ahead {
		if !other.absent && !other.client.isHeld(h, now) {
			free--
		}
	}
	if free > 0 {
		return false
	}
	if h.offered.IsZero() {
		h.offered = now.Add(grace)
	}
	if h.offered.After(now) {
		t.sleep(h.offered)
		return true
	}
	for _, other := range ahead {
		other.absent = true
	}
	return false
}

func (t *Ticket) join(l *list.List) {
	if t.in != l {
		t.leave()
		t.in, t.element = l, l.PushBack(t)
	}
}

func (t *Ticket) sleep(until time.Time) (changed bool) {
	if t.due.Equal(until) {
		return false
	}
	t.leave()
	t.due = until
	heap.Push(&t.client.timed, t)
	return true
}

func (t *Ticket) leave() {
	if t.in != nil {
		t.in.Remove(t.element)
		t.in, t.element = nil, nil
	}
	if !t.due.IsZero() {
		heap.Remove(&t.client.timed, t.index)
		t.due = time.Time{}
	}
}

func (a *address) line(c *Client, limit int) *line {
	for _, l := range a.lines {
		if l.client == c && l.limit == limit {
			return l
		}
	}
	l := &line{client: c, address: a, limit: limit}
	a.lines = append(a.lines, l)
	return l
}

func first(tickets *list.List) *Ticket {
	if tickets.Len() == 0 {
		return nil
	}
	return tickets.Front().Value.(*Ticket)
}

// A timeline is a heap of tickets by due time.
type timeline []*Ticket

func (l *timeline) Len() int           { return len(*l) }
func (l *timeline) Less(i, j int) bool { return (*l)[i].due.Before((*l)[j].due) }

func (l *timeline) Swap(i, j int) {
	s := *l
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (l *timeline) Push(v any) {
	t := v.(*Ticket)
	t.index = len(*l)
	*l = append(*l, t)
}

func (l *timeline) Pop() any {
	last := len(*l) - 1
	t := (*l)[last]
	*l = slices.Delete(*l, last, last+1)
	return t
}
