package service_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/cli/service"
)

func (b tab) shownJob() string {
	return b.eval(`new URLSearchParams(location.hash.slice(1)).get("job")`)
}

func pageBehindAProxy(t *testing.T, b tab) {
	c, held := serve(t, configIn("")), serveChain(t, 9, 3)
	b.do(chromedp.Navigate(behindNginx(t, c.url))) // without its last slash
	b.enter("#token", "wrong")
	b.click("#login button")
	b.sees("#login-error", "does not know this token")
	b.enter("#token", token)
	b.click("#login button", "#first-job", "#settings summary")
	b.enter("[name='args.url']", held.url)
	b.enter("[name=max_items]", "7")
	b.click("#submit")
	b.sees("#latest", "2 "+markup)
	b.sees("#causes", "status 404")
	b.sees("#skipped", "duplicate")
	b.sees("#hosts", strings.Split(held.url, "/")[2])
	b.sees("#fill", "100%")
	b.looksRight()
	id := b.shownJob()
	assert.EqualValues(t, 7, c.job(id).Limits.MaxItems)

	b.click("#pause")
	b.sees("#pause", "Resume")
	b.press("#pause", 2)
	b.sees("#pause:not([aria-busy])", "Resume")
	assert.Equal(t, service.Paused, c.job(id).State, "a double click counts once")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#state", "running")
	b.hasFocus("#pause")
	held.release()
	b.sees("#facts", "ended by item limit")
	b.hasFocus("#job h1")
	b.until(element("#pages .curve") + ".getTotalLength() > 0")

	b.click("#tabs [href$=items]")
	b.enter("#tab-items select", "jsonl")
	assert.Equal(t, c.get("/api/jobs/"+id+"/items"), b.downloads("#tab-items .tools button", "*-"+id+"-items.jsonl"))
	b.click("#delete", "#yes")
	b.sees("#no-jobs", "No jobs yet")
	assert.Empty(t, c.states())
}

func pageWithManyJobs(t *testing.T, b tab) {
	c := serve(t, configIn(""))
	var ids []string
	for n := range 43 {
		ids = append(ids, c.post(fmt.Sprintf(`{"spider": "echo", "args": {"word": "w%02d", "count": 9007199254740993}}`, n)))
	}
	c.await(ids[42])
	b.open(c.url, "job="+ids[0]+"&tab=items")
	b.sees("#tab-items", "w00", "9007199254740993")
	b.sees("#job-list", "word=w42", "1–20 of 43")
	b.click("#job-list .forth")
	b.sees("#job-list", "21–40 of 43")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.sees("#job-list", "word=w00", "41–43 of 43")
	b.enter("#job-search", "W17")
	b.counts("#jobs a", 1)
	b.click("#jobs a")
	b.sees("#facts", ids[17])
	b.click("#tabs [href$=details]")
	b.sees("#job-order", "Word", "w17")

	c.call(http.StatusNoContent, http.MethodDelete, "/api/jobs/"+ids[17], "")
	b.sees("#missing", "No such job")
	b.misses("#delete")

	b.enter("#job-search", "")
	b.resize(phone)
	b.misses("#jobs")
	b.click("#up")
	b.counts("#jobs a", 20)
	b.misses("main")
	b.click("#jobs a:last-child")
	b.hasFocus("#job h1")
	b.until("scrollY === 0")
}

func pageWithRecords(t *testing.T, b tab) {
	c, shop := serve(t, withoutRetries(t.TempDir())), serveLamps(t)
	lossy := c.await(c.post(shop.order("Lamps " + markup))).ID
	clean := c.await(c.post(shop.order("", `"deny": "more"`))).ID
	b.open(c.url, "job="+clean)
	b.sees("#jobs a:first-child", "finished", "deny=more")
	b.sees("#jobs a:last-child", "lost data", "Lamps "+markup)
	b.sees("#counters", "1")
	assert.Equal(t, "2,0", b.eval("[...document.querySelectorAll('#hosts td')].slice(-2).map(td => td.innerText)"),
		"the requests, for robots.txt and the page, and the errors are this job's own")

	b.click("#jobs a:last-child", "#tabs [href*='"+lossy+"'][href$=items]")
	b.sees("#tab-items", "Lamp no00 "+markup, "1–25 of 30")
	b.looksRight()
	b.click("#tab-items .forth")
	b.sees("#tab-items", "Lamp no29", "26–30 of 30")
	b.enter("#tab-items input", "NO07")
	b.counts("#tab-items tbody tr", 1)
	b.enter("#tab-items select", "csv")
	csv := b.downloads("#tab-items .tools button", "*.csv")
	assert.Equal(t, 2, strings.Count(csv, "\n"))
	assert.Contains(t, csv, "$17.50")
	b.click("#tab-items tbody button")
	b.sees("#record", "Lamp no07 "+markup)
	b.looksRight()
	b.do(chromedp.KeyEvent(kb.Escape))
	b.hasFocus("#tab-items tbody button")

	b.click("#tabs [href$=failures]")
	b.seesTheFailuresOf(shop)
	shop.mended.Store(true)
	b.click("#retry")
	b.sees("#tabs [href$=items]", "33")
	b.sees("#state", "finished")
	b.sees("#tab-failures", "1–3 of 3")

	b.click("#again")
	b.counts("#jobs a", 3)
	b.until(fmt.Sprintf("!location.hash.includes(%q)", lossy))
	assert.Equal(t, c.job(lossy).Args, c.job(b.shownJob()).Args)
}

func (b tab) seesTheFailuresOf(shop *lampShop) {
	b.t.Helper()
	for n := range 3 {
		b.sees("#tab-failures",
			fmt.Sprintf("%s/missing/%d\tstatus 404\t%[1]s/more", shop.url, n),
			fmt.Sprintf("%s/broken/%d\tstatus 500\t%[1]s/more", shop.url, n))
	}
	b.looksRight()
	b.enter("#tab-failures input", "status missing")
	b.counts("#tab-failures tbody tr", 3)
	b.enter("#tab-failures input", "")
	b.counts("#tab-failures tbody tr", 6)
}

func pageWithoutItsServer(t *testing.T, b tab) {
	c, held := serve(t, configIn("")), serveChain(t, 3, 1)
	var down atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !down.Load():
			c.service.ServeHTTP(w, r)
		case r.Method == http.MethodPost:
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
		}
	}))
	defer proxy.Close()
	b.open(proxy.URL, "job="+c.crawl(held.url))
	b.sees("#state", "running")
	down.Store(true)
	b.click("#pause")
	b.sees("#complaint", "Pause did not work: the server cannot be reached.")
	b.sees("#offline", "cannot be reached")
	b.sees("#state", "unknown")
	b.looksRight()
	down.Store(false)
	b.misses("#complaint")
	b.misses("#offline")
	b.sees("#state", "running")
	held.release()
}

func pageInAnOutage(t *testing.T, b tab) {
	var asked atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) > 20 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "<html>")
		for n := range 100 {
			fmt.Fprintf(w, `<a href="/%d"></a>`, n)
		}
	}))
	defer site.Close()
	c := serve(t, configIn(""))
	b.open(c.url, "job="+c.crawl(site.URL))
	b.sees("#warnings", site.Listener.Addr().String()+" has been down for")
	b.sees("#hosts", "down for")
	b.click("#stop", "#yes")
	b.sees("#state", "stopped")
	b.misses("#warnings")
}
