package engine

import (
	"fmt"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// Hooks hear of a crawl's events. Any may be nil. They only watch: middleware and pipelines change things. They are
// called from many goroutines and hold the crawl up while they run. A panic in one ends the crawl with that error.
type Hooks struct {
	OnQueued   func(req *spider.Request)
	OnSkipped  func(req *spider.Request, reason string)
	OnResponse func(res *spider.Response) // of any status, after retries and redirects and before the callback
	OnFailed   func(failure *spider.Failure)
	OnItem     func(item scraper.Item)   // when the sinks have it
	OnDropped  func(item any, why error) // by the pipeline, on purpose or not, or by a sink
	OnClosed   func(stats Stats, err error)
}

// guarded returns hooks that hand their panics to abort, for no caller could recover one on the crawl's goroutines.
func (h *Hooks) guarded(abort func(error)) Hooks {
	try := func(call func()) {
		if err := scraper.Try(func() error { call(); return nil }); err != nil {
			abort(fmt.Errorf("hook: %w", err))
		}
	}
	return Hooks{
		OnQueued: guard(h.OnQueued, try), OnSkipped: guard2(h.OnSkipped, try), OnResponse: guard(h.OnResponse, try),
		OnFailed: guard(h.OnFailed, try), OnItem: guard(h.OnItem, try), OnDropped: guard2(h.OnDropped, try),
		OnClosed: h.OnClosed, // the last act of Run, on its caller's goroutine
	}
}

func guard[A any](hook func(A), try func(func())) func(A) {
	if hook == nil {
		return nil
	}
	return func(a A) { try(func() { hook(a) }) }
}

func guard2[A, B any](hook func(A, B), try func(func())) func(A, B) {
	if hook == nil {
		return nil
	}
	return func(a A, b B) { try(func() { hook(a, b) }) }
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
