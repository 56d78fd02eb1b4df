package frontier

import "github.com/trawl/trawl/engine/frontier/internal/gate"

// A Gate counts the download slots of hosts and keeps their pace. Frontiers that share one take turns at a host.
type Gate gate.Gate

// NewGate returns a gate for several frontiers to share.
func NewGate() *Gate { return &Gate{} }
