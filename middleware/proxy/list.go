package proxy

import (
	"fmt"
	"strings"

	"github.com/trawl/trawl/internal/textfile"
)

// ReadList returns the proxies in a file that has one on each line. Empty lines and those that start with # are left
// out. A line is as for [Parse], or host:port:user:password, as vendors hand them out.
func ReadList(path string) (proxies []string, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("proxy list: %w", err)
	}
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if f := strings.SplitN(line, ":", 4); len(f) == 4 && !strings.ContainsAny(f[0]+f[1], "[/@") &&
			strings.Trim(f[1], "0123456789") == "" {
			line = f[2] + ":" + f[3] + "@" + f[0] + ":" + f[1]
		}
		// A bare word is a valid host name, and far more likely a heading.
		if _, err = Parse(line); err == nil && !strings.Contains(line, ":") {
			err = errForm
		}
		if err != nil {
			return nil, fmt.Errorf("proxy list %s, line %d: %w", path, i+1, err)
		}
		proxies = append(proxies, line)
	}
	if len(proxies) == 0 {
		return nil, fmt.Errorf("proxy list %s has no proxy; give one on each line", path)
	}
	return proxies, nil
}
