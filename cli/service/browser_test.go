package service_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
)

// The page's tests are in page_*_test.go. They take turns at one tab, since a browser costs more than any of them.
func TestTheDashboardInABrowser(t *testing.T) {
	t.Parallel()
	ctx := startChromium(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, tab)
	}{
		{"a job from log-in to deletion, behind a TLS proxy", pageBehindAProxy},
		{"many jobs", pageWithManyJobs},
		{"items and failures", pageWithRecords},
		{"a server that is down", pageWithoutItsServer},
		{"a host that is down", pageInAnOutage},
		{"the form's errors", pageWithFormErrors},
		{"trying and suggesting selectors", pageTryingSelectors},
		{"a schedule", pageWithASchedule},
		{"a single crawl's end", pageAtACrawlsEnd},
		{"a single crawl that is stopped or gone", pageOfACrawlCutShort},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(ctx, 2*patience)
			defer cancel()
			b := tab{t, ctx}
			require.NoError(t, chromedp.Listen(ctx, func(event any) {
				if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
					t.Errorf("the page threw: %v", thrown.ExceptionDetails.Exception.Description)
				}
			}))
			b.resize(desktop)
			test.run(t, b)
			b.do(chromedp.Navigate("about:blank"))
		})
	}
}

func startChromium(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium")), chromedp.IgnoreCertErrors, chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	return ctx
}

// A tab is a user at Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

type window struct{ width, height int64 }

var desktop, phone = window{1280, 650}, window{360, 740}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) resize(w window) { b.do(chromedp.EmulateViewport(w.width, w.height)) }

// open logs in at a server's page, and goes to a fragment.
func (b tab) open(url, fragment string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url + "/#token=" + token))
	b.until("!document.querySelector('#app').hidden")
	b.eval(fmt.Sprintf("location.hash = %q", fragment))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	require.NoError(b.t, err)
	return value
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.eval(expression) != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never %s in %q", expression, b.eval("document.body.innerText"))
		}
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// sees waits until an element is visible and has the texts.
func (b tab) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("(e => e?.checkVisibility() && e.innerText.includes(%q))(%s)", text, element(selector)))
	}
}

func (b tab) misses(selector string) {
	b.t.Helper()
	b.until("!" + element(selector) + "?.checkVisibility()")
}

func (b tab) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func (b tab) hasFocus(selector string) {
	b.t.Helper()
	b.until("document.activeElement === " + element(selector))
}

func (b tab) value(selector string) string { return b.eval(element(selector) + ".value") }

// press is the nth click of the mouse in a row.
func (b tab) press(selector string, nth int) {
	b.t.Helper()
	b.sees(selector+":not([aria-busy])", "")
	var x, y float64
	_, err := fmt.Sscanf(b.eval(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+element(selector)+")"), "%g,%g", &x, &y)
	require.NoError(b.t, err)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(nth)))
}

func (b tab) click(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.press(selector, 1)
	}
}

func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.sees(selector, "")
	b.eval(fmt.Sprintf(`(e => {
		e.value = %q;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
	})(%s)`, text, element(selector)))
}

// downloads clicks a button, and returns the file that it saves.
func (b tab) downloads(button, pattern string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	require.NoError(b.t, err)
	b.click(button)
	var content []byte
	require.Eventually(b.t, func() bool {
		if saved, _ := filepath.Glob(filepath.Join(dir, pattern)); len(saved) == 1 {
			content, _ = os.ReadFile(saved[0])
		}
		return len(content) > 0
	}, patience, 20*time.Millisecond)
	return string(content)
}

// looksRight checks that no scraped text has become markup, that all text can be read in the light and in the dark,
// and that the page fits a phone.
func (b tab) looksRight() {
	b.t.Helper()
	assert.Equal(b.t, "1", b.eval("document.images.length"), "the icon is the only image")
	contrast, err := os.ReadFile("testdata/contrast.js")
	require.NoError(b.t, err)
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(b.t, err)
		assert.Empty(b.t, b.eval(strings.TrimSpace(string(contrast))), scheme)
	}
	b.resize(phone)
	assert.Equal(b.t, "true", b.eval(`[document.documentElement, ...document.querySelectorAll("dialog > *")]
		.every(e => e.scrollWidth <= e.clientWidth)`), "it fits a phone")
	b.resize(desktop)
}
