// Package hint carries, in a request's context, what one built-in middleware has to tell another.
package hint

import (
	"context"
	"sync/atomic"
)

type (
	freshKey   struct{}
	visitorKey struct{}
	wireKey    struct{}
)

// WithFresh marks downloads that the cache is not to answer.
func WithFresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

// Fresh reports whether ctx comes from [WithFresh].
func Fresh(ctx context.Context) bool { return ctx.Value(freshKey{}) != nil }

// A Visitor is what a request's cookies mean, in a form that stays the same from one run to the next.
type Visitor struct {
	Own     []string // the Cookie header before the jar added to it
	Account uint64   // a digest of the log-in and of the cookies that the user gave
	State   uint64   // a digest of those that the site gave for a form or a choice
}

// WithVisitor is for a request that has cookies from a jar.
func WithVisitor(ctx context.Context, v *Visitor) context.Context {
	return context.WithValue(ctx, visitorKey{}, v)
}

// VisitorOf returns what [WithVisitor] has set, or nil.
func VisitorOf(ctx context.Context) *Visitor {
	v, _ := ctx.Value(visitorKey{}).(*Visitor)
	return v
}

// WatchWire marks one request of a page in a browser. If its context ends first, onWire tells a request that the
// server has left unanswered from one that was still waiting for its turn.
func WatchWire(ctx context.Context) (_ context.Context, onWire *atomic.Bool) {
	onWire = new(atomic.Bool)
	return context.WithValue(ctx, wireKey{}, onWire), onWire
}

// Wire returns the flag of [WatchWire], or nil.
func Wire(ctx context.Context) *atomic.Bool {
	onWire, _ := ctx.Value(wireKey{}).(*atomic.Bool)
	return onWire
}
