package middleware

import "context"

type freshKey struct{}

// Fresh returns a context whose downloads the HTTP cache does not answer, unless it is offline. It still stores them.
func Fresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

// WantsFresh reports whether ctx comes from [Fresh].
func WantsFresh(ctx context.Context) bool { return ctx.Value(freshKey{}) != nil }
