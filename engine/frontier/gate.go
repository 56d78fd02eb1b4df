package frontier

// A Gate counts the download slots of hosts and keeps their pace.
type Gate struct{}

// NewGate returns a gate for several frontiers to share.
func NewGate() *Gate { return &Gate{} }
