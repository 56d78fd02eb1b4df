package page

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider/internal/budget"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// read runs f as the callback of p.
func read(ctx context.Context, crawl *Crawl, p *Page, f func(ctx context.Context)) error {
	return unwind.Catch(func() error {
		ctx, scope := crawl.Enter(ctx, p)
		defer scope.Close()
		p.SetScope(scope)
		f(ctx)
		return nil
	})
}

// Without an end to its context, each of these would take many minutes.
func TestSlowSearchesEndWithTheContext(t *testing.T) {
	rows := "<table>" + strings.Repeat("<tr><td>x", 40_000) + "</table>"
	for selector, body := range map[string]string{
		"xpath://tr[count(following::td[count(preceding::tr) < 0]) > 0]": rows,
		"xpath:count(//td[//tr[. = 'x']/td = following::nothing])":       rows,
		":has(:has(:has(:has(b))))":                                      strings.Repeat("<div>", 500),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		p := htmlPage(body)
		p.Tree()
		err := read(ctx, NewCrawl(), p, func(context.Context) { p.firstText(selector) })
		assert.ErrorIs(t, err, context.DeadlineExceeded, selector)
		cancel()
	}
}

func TestReadingAfterTheEndGivesNoPartialResult(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for selector, p := range map[string]*Page{
		"p":          htmlPage("<p>tea"),
		"xpath://a":  New("", "text/xml", []byte("<a>tea</a>")),
		"json:a":     New("", "application/json", []byte(`{"a": "tea"}`)),
		`re:\w+ea\b`: htmlPage(strings.Repeat("words ", 200_000) + "tea"),
	} {
		err := read(ended, NewCrawl(), p, func(context.Context) { p.firstText(selector) })
		require.ErrorIs(t, err, context.Canceled, selector)
		assert.Equal(t, "tea", p.firstText(selector), "the page outlives its callback")
	}
}

func TestResolveAfterTheEndIsNoBadLink(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	p := htmlPage("<math><p></math>") // which has no outline
	assert.ErrorIs(t, read(ended, NewCrawl(), p, func(context.Context) { _, _ = p.TryResolve("a") }), context.Canceled)
}

func TestAParseUnderWayEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	p := htmlPage(strings.Repeat("<div>x", 1_000_000))
	assert.ErrorIs(t, read(ctx, NewCrawl(), p, func(context.Context) { p.Tree() }), context.DeadlineExceeded)
}

func TestACallbacksOwnGoroutineIsNotUnwound(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	p, text := htmlPage("<p>tea"), make(chan string)
	require.NoError(t, read(ended, NewCrawl(), p, func(context.Context) {
		go func() { text <- p.firstText("p") }()
		assert.Equal(t, "tea", <-text)
	}))
}

func TestAWaitForACoreEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crawl, p := NewCrawl(), htmlPage("<p>tea")
		for range cap(crawl.cores) {
			crawl.cores <- struct{}{}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, read(ctx, crawl, p, func(context.Context) { p.Tree() }), context.DeadlineExceeded)
		assert.Zero(t, crawl.waiting.Load())
	})
}

func TestCallbacksThatHoldATreeMayParseOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body := strings.Repeat("<p>tea", 2000) // some 500 KB as a tree
		crawl, started := NewCrawl(), time.Now()
		crawl.memory = budget.New(1 << 20)
		var callbacks sync.WaitGroup
		var holding, most atomic.Int32
		for range 10 {
			own := htmlPage(body)
			callbacks.Go(func() {
				assert.NoError(t, read(t.Context(), crawl, own, func(ctx context.Context) {
					own.Tree()
					most.Store(max(most.Load(), holding.Add(1)))
					defer holding.Add(-1)
					for range 3 {
						time.Sleep(100 * time.Millisecond)
						fetched := htmlPage(body)
						fetched.SetScope(crawl.ScopeOf(ctx))
						assert.Equal(t, "tea", fetched.firstText("p"))
					}
				}))
			})
		}
		callbacks.Wait()
		assert.EqualValues(t, 2, most.Load())
		assert.LessOrEqual(t, time.Since(started), 3*time.Second, "none waited for a stall")
	})
}
