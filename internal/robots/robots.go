// Package robots reads robots.txt files by RFC 9309, with the Crawl-delay and Sitemap lines that sites add to it.
package robots

import (
	"bytes"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

// Path is where an origin keeps the file.
const Path = "/robots.txt"

// maxRulesSize is how far into a file rules count, which bounds the cost of a match. The RFC asks for 500 KiB.
const maxRulesSize = 1 << 20

// Rules are what a file asks of one crawler. The zero value allows everything.
type Rules struct {
	Delay time.Duration // the Crawl-delay, or 0
	rules []rule        // as index leaves them
}

// Parse returns the rules for the crawler with this product token: those of the groups that name it or, if none
// does, those for "*". Lines that make no sense are passed over.
func Parse(file []byte, token string) Rules {
	if len(file) > maxRulesSize {
		file = file[:bytes.LastIndexAny(file[:maxRulesSize], "\r\n")+1]
	}
	var (
		own, general Rules
		named        bool
		group        []*Rules // whom the current group is for
		inRules      bool     // the next User-agent line starts a group
		hasDelay     bool
	)
	for key, value := range records(file) {
		switch key {
		case "user-agent":
			if inRules {
				group, inRules, hasDelay = group[:0], false, false
			}
			name := product(value)
			if name == "*" && !slices.Contains(group, &general) {
				group = append(group, &general)
			} else if name != "" && strings.EqualFold(name, token) && !slices.Contains(group, &own) {
				group, named = append(group, &own), true
			}
		case "allow", "disallow":
			inRules = true
			for _, r := range group {
				r.add(value, key == "allow")
			}
		case "":
			// To the RFC, only a rule ends a list of agents. But a paragraph with a delay is meant as a whole group,
			// not as the start of the next one, which often forbids everything to some other crawler.
			inRules = inRules || hasDelay
		case "crawl-delay":
			hasDelay = true
			for _, r := range group {
				r.Delay = max(r.Delay, seconds(value))
			}
		}
	}
	if !named {
		own = general
	}
	index(own.rules)
	return own
}

// Sitemaps returns the values of the file's Sitemap lines, which may be relative to it.
func Sitemaps(file []byte) []string {
	var urls []string
	for key, value := range records(file) {
		if key == "sitemap" && value != "" {
			urls = append(urls, value)
		}
	}
	return urls
}

// Allows reports whether a path and query, as they go on the request line, may be fetched.
func (r Rules) Allows(target string) bool {
	if len(r.rules) == 0 || target == Path {
		return true
	}
	target = normalize(target, "*$")
	// Each rule whose start is one of the target is also a start of the last that sorts no later.
	last := sort.Search(len(r.rules), func(i int) bool { return r.rules[i].start() > target }) - 1
	best := rule{allow: true}
	for i := last; i >= 0; i = r.rules[i].within {
		if rule := r.rules[i]; rule.rank() > best.rank() && rule.matches(target) {
			best = rule
		}
	}
	return best.allow
}

func (r *Rules) add(pattern string, allow bool) {
	if pattern != "" {
		r.rules = append(r.rules, newRule(pattern, allow))
	}
}

// product returns the token that a User-agent value starts with, so that "Trawl/1.0" names trawl.
func product(value string) string {
	if end := strings.IndexAny(value, " \t/;,("); end >= 0 {
		return value[:end]
	}
	return value
}

// seconds reads a Crawl-delay such as "2", "0.5", "0,5" or "10s", and gives 0 for anything else.
func seconds(value string) time.Duration {
	const year = 365 * 24 * 60 * 60
	number := strings.TrimRight(strings.ToLower(value), "second \t")
	n, err := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)
	if err != nil || !(n > 0) {
		return 0
	}
	return time.Duration(min(n, year) * float64(time.Second))
}
