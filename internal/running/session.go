package running

import "strings"

// PoolPrefix begins the name of each session of a pool. Jobs store it.
const PoolPrefix = "trawl-pool-"

// IsPooled reports whether a session is one of a pool, which together stand in for the default session.
func IsPooled(session string) bool { return strings.HasPrefix(session, PoolPrefix) }

// Unpooled returns the default session for one of a pool, and any other as it is.
func Unpooled(session string) string {
	if IsPooled(session) {
		return ""
	}
	return session
}
