package running

// An Item is one of package site. It does for itself what a stage and the JSON encoder would do at several times the
// cost, which keeps a spider file about as fast as a spider in Go.
type Item interface {
	// Settle returns, for an item with values that could not be read, the item to go on with and a stage's error.
	// Otherwise both are nil.
	Settle(Only) (any, error)
	// Encode returns the item as valid JSON on one line.
	Encode(Only) ([]byte, error)
	// IsErrorRow reports whether the item only tells why a listed URL gave no data.
	IsErrorRow(Only) bool
}

// IsErrorRow reports whether an item tells of a failure and holds no data. No check of the items counts it, and a sink
// that has no place for it loses nothing.
func IsErrorRow(item any) bool {
	own, ok := item.(Item)
	return ok && own.IsErrorRow(Only{})
}

// Only keeps other modules from implementing or calling [Item].
type Only struct{}
