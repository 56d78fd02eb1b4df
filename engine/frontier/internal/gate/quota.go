package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/trawl/trawl/middleware/throttle"
)

// Within returns a way into g for clients that each keep to a quota of their own at every host, beside the host's pace.
// What a client leaves unused is free for the others.
func (g *Gate) Within(quota throttle.Limit) *Gate {
	return &Gate{whole: cmp.Or(g.whole, g), quota: quota}
}

// A share is one client's downloads from one host.
type share struct {
	busy    int
	started time.Time // of the last
}

func (c *Client) isFull(h *host) bool {
	return c.quota.PerHost > 0 && c.shares[h].busy >= c.quota.PerHost
}

// opens returns when both the host's gap and the client's own are over.
func (c *Client) opens(h *host) time.Time {
	if c.quota.Delay > 0 {
		if own := c.shares[h].started.Add(c.quota.Delay); own.After(h.opens()) {
			return own
		}
	}
	return h.opens()
}

// isHeld reports whether the client's quota keeps it from h.
func (c *Client) isHeld(h *host, now time.Time) bool {
	return c.isFull(h) || c.quota.Delay > 0 && c.shares[h].started.Add(c.quota.Delay).After(now)
}

// nextPermit returns the index of the first permit that no quota holds, or -1.
func (h *host) nextPermit(now time.Time) int {
	return slices.IndexFunc(h.permits, func(p *permit) bool { return !p.client.isHeld(h, now) })
}

// quotaOpens returns when time alone first frees a permit that a quota holds, or the zero time.
func (h *host) quotaOpens() (first time.Time) {
	for _, p := range h.permits {
		if opens := p.client.opens(h); !p.client.isFull(h) && (first.IsZero() || opens.Before(first)) {
			first = opens
		}
	}
	return first
}
