package spider

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
)

// maxSelectors bounds the cache of a spider that makes up selectors as it goes.
const maxSelectors = 512

// A toolkit is what the responses of one crawl share.
type toolkit struct {
	// Every call with a selector reads these maps, so they are replaced and never changed: even a read lock would
	// have the cores take turns.
	selectors [languages]atomic.Pointer[map[string]*Selector]

	// parsers has a slot for each tree being built. More than the cores can run would only hold more memory.
	parsers chan struct{}
	waiting atomic.Int64 // for one of those slots

	cache sync.Map              // for [CrawlCache]
	self  weak.Pointer[toolkit] // in a crawl, for [PerCrawl]: weak.Make takes a lock of the runtime's

	skims   skimRecord
	scratch sync.Pool // of *[]byte, for the copies of pages that are skimmed
}

func newToolkit() *toolkit { return &toolkit{parsers: make(chan struct{}, runtime.GOMAXPROCS(0))} }

// compile returns the selector for text, and ends the callback if it is invalid.
func (t *toolkit) compile(lang language, text string) *Selector {
	known := t.selectors[lang].Load()
	if known != nil {
		if selector := (*known)[text]; selector != nil {
			return selector
		}
	}
	selector := mustCompile(lang, text)
	more := map[string]*Selector{selector.text: selector}
	if known != nil && len(*known) < maxSelectors {
		maps.Copy(more, *known)
	}
	t.selectors[lang].Store(&more) // one that another goroutine has just added is compiled again
	return selector
}
