package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/trawl/trawl/engine"
)

// Nouns are what a command calls a crawl's pages and items, if it has words of its own.
type nouns struct{ page, item string }

// summarize says what was fetched, skipped and lost, and why.
func summarize(s engine.Stats, names nouns) []string {
	if s.NothingToDo {
		return nil // the state topic says so, and what to do
	}
	ending := "Finished"
	switch s.Reason {
	case engine.Finished:
	case engine.Stopped:
		ending = "Stopped"
	default:
		ending = fmt.Sprintf("Stopped (%s)", oneLine(string(s.Reason)))
	}
	headline := fmt.Sprintf("%s after %s: %s, %s, %s.", ending, s.Elapsed.Round(time.Millisecond),
		quantity(s.Pages(), cmp.Or(names.page, "page")), quantity(s.Items, cmp.Or(names.item, "item")), humanize.IBytes(uint64(s.Bytes)))
	return append([]string{headline}, countLines(s)...)
}

// countLines gives a line for each kind of count that is not zero.
func countLines(s engine.Stats) (lines []string) {
	add := func(label, text string) { lines = append(lines, summaryLine(label, text)) }
	addCauses := func(label string, causes engine.Causes, examples map[string]string) {
		if len(causes) == 0 {
			return
		}
		var parts []string
		order := byCount(causes)
		for _, cause := range order {
			parts = append(parts, fmt.Sprintf("%s (%s)", cause, humanize.Comma(causes[cause])))
		}
		add(label, strings.Join(parts, ", "))
		for _, cause := range order {
			if example := examples[cause]; example != "" {
				add("", "e.g. "+example)
			}
		}
	}

	if len(s.Changes) > 0 {
		add("changes", fmt.Sprintf("%s new, %s changed, %s removed, %s unchanged", humanize.Comma(s.Changes["new"]),
			humanize.Comma(s.Changes["changed"]), humanize.Comma(s.Changes["removed"]), humanize.Comma(s.Changes["unchanged"])))
	}
	if n := s.Changes["in doubt"]; n > 0 {
		add("in doubt", quantity(n, "item")+" not found, but not called removed while pages that may have them are unread")
	}
	if n := s.Changes["repeated"]; n > 0 {
		add("repeated", quantity(n, "item")+" left out for having the key of another; if they differ, --key needs more fields")
	}
	if s.Pending > 0 {
		add("queued", quantity(s.Pending, "request"))
	}
	if s.ForPages > 0 {
		add("also", quantity(s.ForPages, "download")+" for those pages, by callbacks, pipelines or the browser")
	}
	skipped, traps := engine.Causes{}, engine.Causes{}
	for reason, n := range s.Skipped {
		if trap, ok := strings.CutPrefix(reason, engine.SkipTrap); ok {
			traps[trap] = n
		} else {
			skipped[reason] = n
		}
	}
	addCauses("skipped", skipped, nil)
	for _, trap := range byCount(traps) {
		add("cut off", fmt.Sprintf("%s (%s): no new content; to crawl it all, add --always-follow '%s'",
			trap, quantity(traps[trap], "link"), trapPrefix(trap)))
	}
	if s.Skipped[engine.SkipLogout] > 0 {
		add("note", "the crawl is logged in, so it followed no log-out link; --always-follow REGEXP overrules that")
	}
	again := maps.Clone(s.Requeued)
	delete(again, "held") // waiting for robots.txt is no news
	addCauses("again", again, nil)
	addCauses("failed", s.Failed, s.Examples)
	addCauses("counted", s.Counts, nil)
	addCauses("dropped", s.Dropped, nil)
	addCauses("lost items", s.LostItems, s.Examples)
	if lost := s.LostRequests(); lost > 0 {
		add("lost", quantity(lost, "request")+", not counting pages that are merely missing")
	}
	for _, url := range byCount(s.Collapsed) {
		pages := humanize.Comma(s.Collapsed[url])
		add("warning", fmt.Sprintf("%s more pages redirect to %s; is it a log-in wall?", pages, url))
	}
	return lines
}

// trapPrefix returns a regular expression for the path of a trap's pattern, up to its first star.
func trapPrefix(trap string) string {
	_, target, _ := strings.Cut(trap, "/")
	fixed, _, _ := strings.Cut(target, "*")
	fixed, _, _ = strings.Cut(fixed, "?")
	return "^/" + strings.ReplaceAll(regexp.QuoteMeta(fixed), "'", ".")
}

func summaryLine(label, text string) string { return fmt.Sprintf("  %-11s%s", label, oneLine(text)) }

func byCount(causes engine.Causes) []string {
	return slices.SortedFunc(maps.Keys(causes), func(a, b string) int {
		return cmp.Or(cmp.Compare(causes[b], causes[a]), cmp.Compare(a, b))
	})
}

func quantity(n int64, thing string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), thing, "")
}
