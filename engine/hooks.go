package engine

import (
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// Hooks hear of a crawl's events. Any may be nil. They only watch: middleware and pipelines change things. They are
// called from many goroutines and hold the crawl up while they run.
type Hooks struct {
	OnQueued   func(req *spider.Request)
	OnSkipped  func(req *spider.Request, reason string)
	OnResponse func(res *spider.Response) // of any status, after retries and redirects and before the callback
	OnFailed   func(failure *spider.Failure)
	OnItem     func(item scraper.Item)   // when the sinks have it
	OnDropped  func(item any, why error) // by the pipeline, on purpose or not, or by a sink
	OnClosed   func(stats Stats, err error)
}

func (h *Hooks) pushed(req *spider.Request, verdict frontier.Verdict) {
	switch {
	case verdict == frontier.Duplicate:
		h.skipped(req, skipDuplicate)
	case verdict == frontier.Unchanged:
		h.skipped(req, skipUnchanged)
	case h.OnQueued != nil:
		h.OnQueued(req)
	}
}

func (h *Hooks) skipped(req *spider.Request, reason string) {
	if h.OnSkipped != nil {
		h.OnSkipped(req, reason)
	}
}

func (h *Hooks) response(res *spider.Response) {
	if h.OnResponse != nil {
		h.OnResponse(res)
	}
}

func (h *Hooks) failed(failure *spider.Failure) {
	if h.OnFailed != nil {
		h.OnFailed(failure)
	}
}

func (h *Hooks) item(item scraper.Item) {
	if h.OnItem != nil {
		h.OnItem(item)
	}
}

func (h *Hooks) dropped(item any, why error) {
	if h.OnDropped != nil {
		h.OnDropped(item, why)
	}
}

func (h *Hooks) closed(stats Stats, err error) {
	if h.OnClosed != nil {
		h.OnClosed(stats, err)
	}
}
