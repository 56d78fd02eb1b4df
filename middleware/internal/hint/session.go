package hint

import "context"

type sessionKey struct{}

// A Session is the one that a session pool has given to a download.
type Session struct {
	Name string
	// Retire is nil for a download on behalf of another, such as a step of a log-in, which cannot go elsewhere alone.
	Retire func()
}

// WithSession is for the pool.
func WithSession(ctx context.Context, s Session) context.Context {
	return context.WithValue(ctx, sessionKey{}, s)
}

// SessionOf returns what [WithSession] has set, if anything.
func SessionOf(ctx context.Context) (Session, bool) {
	s, ok := ctx.Value(sessionKey{}).(Session)
	return s, ok
}

// RetireSession retires the session of that name, and reports whether it is the pooled one that the download of ctx
// can leave.
func RetireSession(ctx context.Context, name string) bool {
	s, _ := SessionOf(ctx)
	if s.Name != name || s.Retire == nil {
		return false
	}
	s.Retire()
	return true
}
