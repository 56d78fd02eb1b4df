package gate

import (
	"context"
	"slices"
	"time"
)

type permit struct {
	client  *Client
	granted chan uint64 // gets the slot's token
}

// Permit waits for a slot of a host. It goes before all tickets.
func (c *Client) Permit(ctx context.Context, name string) (token uint64, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	g, p := c.gate, &permit{client: c, granted: make(chan uint64, 1)}
	g.mu.Lock()
	now := time.Now()
	h := c.host(name, now)
	h.permits = append(h.permits, p)
	g.review(h, now)
	g.mu.Unlock()

	select {
	case token := <-p.granted:
		return token, nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case token := <-p.granted:
		c.release(token, false, time.Now())
	default:
		h.permits = without(h.permits, p)
		g.review(h, time.Now())
	}
	return 0, ctx.Err()
}

// Try takes a slot of a host if one is free now.
func (c *Client) Try(name string) (token uint64, ok bool) {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	now := time.Now()
	h := c.host(name, now)
	if h.busy >= h.slots || h.opens().After(now) || h.crowded(c) {
		return 0, false
	}
	return c.take(h, now), true
}

// serve grants the permits that h has room for, and arranges to be called again for the others.
func (g *Gate) serve(h *host, now time.Time) {
	if h.timer != nil {
		h.timer.Stop()
		h.timer = nil
	}
	for len(h.permits) > 0 && h.busy < h.slots {
		i := h.nextPermit(now)
		if i < 0 {
			g.reviewAt(h, h.quotaOpens(), now)
			return
		} else if h.opens().After(now) {
			g.reviewAt(h, h.opens(), now)
			return
		}
		p := h.permits[i]
		if h.crowded(p.client) {
			if !slices.Contains(h.address.asking, h) {
				h.address.asking = append(h.address.asking, h)
			}
			return
		}
		copy(h.permits[1:], h.permits[:i])
		h.permits = h.permits[1:]
		p.granted <- p.client.take(h, now)
	}
}

func (g *Gate) reviewAt(h *host, moment, now time.Time) {
	if moment.After(now) {
		h.timer = time.AfterFunc(moment.Sub(now), func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.review(h, time.Now())
		})
	}
}
