package service

import "github.com/trawl/trawl/engine/frontier"

// wrapping returns a wrapper with those methods of its inner frontier that an engine needs for changes.
func wrapping(wrapper, inner frontier.Frontier) frontier.Frontier {
	type cacher interface{ CacheDir() string }
	type scanning struct {
		frontier.Frontier
		frontier.Scanner
	}
	scanner, scans := inner.(frontier.Scanner)
	if cache, caches := inner.(cacher); scans && caches {
		return struct {
			scanning
			cacher
		}{scanning{wrapper, scanner}, cache}
	} else if scans {
		return scanning{wrapper, scanner}
	}
	return wrapper
}
