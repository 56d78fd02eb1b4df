package spider

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
)

// maxSelectors bounds the cache of a spider that makes up selectors as it goes.
const maxSelectors = 1024

// A toolkit is what the responses of one crawl share.
type toolkit struct {
	mu        sync.RWMutex
	selectors map[selectorKey]*Selector

	// parsers has a slot for each tree being built. More than the cores can run would only hold more memory.
	parsers chan struct{}
	waiting atomic.Int64 // for one of those slots

	cache sync.Map              // for [CrawlCache]
	self  weak.Pointer[toolkit] // in a crawl, for [PerCrawl]: weak.Make takes a lock of the runtime's

	skims   skimRecord
	scratch sync.Pool // of *[]byte, for the copies of pages that are skimmed
}

type selectorKey struct {
	lang language
	text string
}

func newToolkit() *toolkit {
	return &toolkit{selectors: map[selectorKey]*Selector{}, parsers: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// compile returns the selector for text, and ends the callback if it is invalid.
func (t *toolkit) compile(lang language, text string) *Selector {
	t.mu.RLock()
	selector := t.selectors[selectorKey{lang, text}]
	t.mu.RUnlock()
	if selector != nil {
		return selector
	}
	selector = mustCompile(lang, text)
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.selectors) >= maxSelectors {
		clear(t.selectors)
	}
	t.selectors[selectorKey{lang, selector.text}] = selector
	return selector
}
