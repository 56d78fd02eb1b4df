package engine

import (
	"strings"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
)

// The counters of a job's tally, besides those that the frontier names. They are stored with the job.
const (
	countPages     = "pages" // against the page limit
	countAwaited   = "awaited"
	countForPages  = "for pages"
	countRequeued  = "requeued"
	countBytes     = "bytes"
	countItems     = "items"
	countErrorRows = "error rows" // among the items
	countDropped   = "dropped"
	countLostItems = "lost items"
	countSpider    = "spider" // by the name given to spider.Count
	countChanges   = "changes"
	countPartial   = "partial" // in this process only, since a resumed job parses such a page again
	countChecked   = "checked" // pages parsed by a spider that has checks
)

// The causes that the engine itself needs to know.
const (
	skipDuplicate   = "duplicate"
	skipUnchanged   = "fetched before"
	causeRejected   = "rejected by a sink"
	causeIncomplete = "written incomplete"
)

// Stats are the counts of a crawl. Every request that a spider emits is parsed, failed, skipped or pending, and every
// item is written, dropped or lost.
type Stats struct {
	Parsed  int64  `json:"parsed"`
	Failed  Causes `json:"failed"`
	Skipped Causes `json:"skipped"`
	Pending int64  `json:"pending"`           // queued, delayed or under way
	Partial int64  `json:"partial,omitempty"` // those of them that had given items when the crawl stopped

	Items     int64  `json:"items"`
	Dropped   Causes `json:"dropped"`
	LostItems Causes `json:"lost_items"`

	Requeued Causes `json:"requeued"`  // retries, refusals and redirects on the way to an outcome
	Awaited  int64  `json:"awaited"`   // pages fetched by spider.Fetch
	ForPages int64  `json:"for_pages"` // those of them that another page needed: its callback, items or browser
	Bytes    int64  `json:"bytes"`     // of bodies, decompressed

	Counts Causes `json:"counts,omitempty"` // the spider's own, from spider.Count
	// PrivateCounts are those whose names begin with an underscore. No report shows them.
	PrivateCounts Causes `json:"-"`
	// Changes counts the items of a run with [Config.Changes]: "new", "changed" and "removed", which are among Items,
	// "unchanged", "repeated" for a key that the run has had, and "in doubt" for those that were not found, but may be
	// behind a page that failed.
	Changes Causes `json:"changes,omitempty"`

	// Examples has the first error of this process for each cause in Failed and LostItems.
	Examples map[string]string `json:"examples,omitempty"`
	// Collapsed has the pages that many requests were redirected to, such as a log-in page.
	Collapsed Causes `json:"collapsed,omitempty"`

	// Outages has the hosts that are being waited for, with how long each has been failing.
	Outages map[string]time.Duration `json:"outages_ns,omitempty"`

	Downloading int           `json:"downloading"`
	Paused      bool          `json:"paused"`
	Elapsed     time.Duration `json:"elapsed_ns"`       // in this process, without pauses
	Reason      Reason        `json:"reason,omitempty"` // empty while the crawl goes on
	Resumed     bool          `json:"resumed"`          // the counts include earlier runs
	NothingToDo bool          `json:"nothing_to_do"`    // the job was finished before this engine ran

	errorRows int64
}

// Causes are counts by cause.
type Causes map[string]int64

// Total returns their sum.
func (c Causes) Total() (total int64) {
	for _, n := range c {
		total += n
	}
	return total
}

// StatsOf returns the stats of a stored job.
func StatsOf(status frontier.Status) Stats {
	s := Stats{Pending: status.Pending}
	s.Failed, s.Skipped, s.Dropped, s.LostItems, s.Requeued = Causes{}, Causes{}, Causes{}, Causes{}, Causes{}
	s.Counts, s.Changes = Causes{}, Causes{}
	sums := map[string]*int64{
		frontier.CountParsed: &s.Parsed, countItems: &s.Items, countAwaited: &s.Awaited, countBytes: &s.Bytes,
		countForPages: &s.ForPages, countPartial: &s.Partial, countErrorRows: &s.errorRows,
	}
	byCause := map[string]Causes{
		frontier.CountFailed: s.Failed, frontier.CountSkipped: s.Skipped,
		countDropped: s.Dropped, countLostItems: s.LostItems, countRequeued: s.Requeued, countSpider: s.Counts,
		countChanges: s.Changes,
	}
	for counter, n := range status.Tally {
		if sum := sums[counter.Name]; sum != nil {
			*sum += n
		} else if counter.Name == countSpider && strings.HasPrefix(counter.Cause, "_") {
			if s.PrivateCounts == nil {
				s.PrivateCounts = Causes{}
			}
			s.PrivateCounts[counter.Cause] += n
		} else if causes := byCause[counter.Name]; causes != nil && n != 0 {
			causes[counter.Cause] += n
		}
	}
	return s
}

// Pages returns the pages that the spider has read: those parsed, whole or in part, and those that it fetched outside
// any callback.
func (s Stats) Pages() int64 { return s.Parsed + s.Partial + s.Awaited - s.ForPages }

func (s Stats) anySucceeded() bool { return s.Pages()+s.Items > 0 }

// found returns how many items the site has given. With [Changes], that is not how many were written.
func (s Stats) found() int64 {
	return s.Items - s.errorRows + s.Changes[string(changes.Unchanged)] - s.Changes[string(changes.Removed)]
}

// Requests returns how many requests the spider has emitted.
func (s Stats) Requests() int64 { return s.Parsed + s.Failed.Total() + s.Skipped.Total() + s.Pending }

// LostRequests returns the failures that are lost work. A missing page is not: the site has answered. Nor is one that
// is forbidden, unless over a tenth of all pages are, which looks like a ban or a log-in that has run out.
func (s Stats) LostRequests() (lost int64) {
	var denied int64
	for name, n := range s.Failed {
		if cause := storedCause(name); cause.isDenied() {
			denied += n
		} else if !cause.isMissing() {
			lost += n
		}
	}
	if 10*denied > s.Parsed+s.Failed.Total() {
		lost += denied
	}
	return lost
}
