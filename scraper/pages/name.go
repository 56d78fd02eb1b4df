package pages

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
)

// These leave room for the folder and a hash, within what file systems allow.
const (
	maxPart  = 100 // bytes
	maxParts = 8
)

var (
	pageExtension = regexp.MustCompile(`(?i)\.([xs]?html?|php|aspx?|jsp|md)$`)
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)[\d¹²³])(\.|$)`)
)

// fileName fills in a pattern for a URL: /docs/intro.html?v=2 gives docs/intro-v_2, and /docs/ gives docs/index.
func fileName(pattern, address string) string {
	split := weburl.Split(address)
	target, query, _ := strings.Cut(split.Target, "?")
	parts := strings.SplitN(strings.TrimPrefix(target, "/"), "/", maxParts)
	last := len(parts) - 1
	if parts[last] = cmp.Or(pageExtension.ReplaceAllString(parts[last], ""), "index"); query != "" {
		parts[last] += "-" + query
	}
	for i, part := range parts {
		if parts[i] = safePart(part); i < last && strings.HasSuffix(strings.ToLower(parts[i]), ".md") {
			parts[i] += "_" // A folder must not have the name of a page's file.
		}
	}
	return strings.NewReplacer(Path, strings.Join(parts, "/"), Host, safePart(split.Host)).Replace(pattern)
}

// safePart returns a name that is legal on every system, is not hidden, and is no option to a command.
func safePart(part string) string {
	part = weburl.ForFileName(part)
	part = strings.ToValidUTF8(part[:min(len(part), maxPart)], "")
	if part = strings.TrimRight(part, "."); part == "" || part[0] == '.' || part[0] == '-' || windowsDevice.MatchString(part) {
		return "_" + part
	}
	return part
}
