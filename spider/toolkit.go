package spider

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// maxSelectors bounds the cache of a spider that makes up selectors as it goes.
const maxSelectors = 1024

// A toolkit is what the responses of one crawl share.
type toolkit struct {
	selectors sync.Map // *Selector by its text; read by every callback, so without a lock
	stored    atomic.Int64

	// parsers has a slot for each tree being built. More than the cores can run would only hold more memory.
	parsers chan struct{}
}

func newToolkit() *toolkit { return &toolkit{parsers: make(chan struct{}, runtime.GOMAXPROCS(0))} }

// compile returns the selector for text, and ends the callback if it is invalid.
func (t *toolkit) compile(text string) *Selector {
	if cached, ok := t.selectors.Load(text); ok {
		return cached.(*Selector)
	}
	selector, err := Compile(text)
	if err != nil {
		raise(err)
	}
	if t.stored.Add(1)%maxSelectors == 0 {
		t.selectors.Clear()
	}
	t.selectors.Store(selector.text, selector)
	return selector
}
