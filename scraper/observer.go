package scraper

import "iter"

// An Observer takes a stream by callbacks, any of which may be nil. The calls never overlap, and the last is exactly
// one of OnError and OnCompleted.
type Observer[V any] struct {
	OnNext      func(V)
	OnError     func(error)
	OnCompleted func()
}

// Consume feeds seq to the observer, up to the first error. The ending comes after seq has returned.
func (o Observer[V]) Consume(seq iter.Seq2[V, error]) {
	var final error
	for value, err := range seq {
		if final = err; err != nil {
			break
		}
		if o.OnNext != nil {
			o.OnNext(value)
		}
	}
	switch {
	case final != nil && o.OnError != nil:
		o.OnError(final)
	case final == nil && o.OnCompleted != nil:
		o.OnCompleted()
	}
}
