package engine

import "github.com/trawl/trawl/middleware/throttle"

// Within returns the same hosts for an engine that also keeps to a quota of its own at each. It slows no other engine.
func (h *Hosts) Within(quota throttle.Limit) *Hosts {
	return &Hosts{paces: h.paces, gate: h.gate.Within(quota)}
}
