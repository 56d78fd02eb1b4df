package frontier

import (
	"github.com/trawl/trawl/engine/frontier/internal/gate"
	"github.com/trawl/trawl/middleware/throttle"
)

// Within returns g for frontiers that each also keep to a quota of their own at every host.
func (g *Gate) Within(quota throttle.Limit) *Gate { return (*Gate)((*gate.Gate)(g).Within(quota)) }
