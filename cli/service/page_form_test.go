package service_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/scraper"
)

func field(name string) string { return fmt.Sprintf("#order [name=%q]", name) }

// isBlamed waits until a control has the focus, and its error is in view under it.
func (b tab) isBlamed(name, message string) {
	b.t.Helper()
	b.sees("#order-error", message)
	b.hasFocus(field(name) + "[aria-invalid]")
	b.until(`(e => (box => document.elementFromPoint(box.x + 20, box.bottom - 4) === e)(e.getBoundingClientRect()) &&
		e.previousElementSibling.contains(document.activeElement))(` + element("#order-error") + ")")
}

func pageWithFormErrors(t *testing.T, b tab) {
	config := configIn("")
	config.Engine.MaxPages = 100
	c, shop := serve(t, config), serveLamps(t)
	b.open(c.url, "")
	b.click("#new-job", "#submit")
	b.isBlamed("args.url", "Start URLs cannot be empty")
	b.enter(field("args.url"), shop.url)
	b.misses("#order-error")
	b.click("#settings summary", "#settings details:last-child summary", "#more summary", "#repeat")

	for _, mistake := range []struct{ name, wrong, message, right string }{
		{"args.url", "ftp://shop.test/", `"ftp://shop.test/"`, shop.url},
		{"args.field", "name=h2[", "h2[", "name=h2"},
		{"args.each", "li[", "li[", "li"},
		{"args.deny", "(", "missing closing )", "more"},
		{"max_pages", "500", "Page limit is 500", "5"},
		{"max_time", "soon", "Time limit must be", "1m"},
		{"webhook", "ftp://hook.test/", "Webhook must be", ""},
		{"cron", "at night", "[at night]", "0 3 * * *"},
		{"timezone", "Mars/Olympus", "Mars/Olympus", "UTC"},
	} {
		b.enter(field(mistake.name), mistake.wrong)
		b.click("#submit")
		b.isBlamed(mistake.name, mistake.message)
		assert.NotRegexp(t, `spider site|max_|args`, b.eval(element("#order-error")+".innerText"))
		if mistake.name == "args.each" {
			b.looksRight()
		}
		b.enter(field(mistake.name), mistake.right)
	}
	b.click("#repeat", "#submit")
	b.sees("#items", "30")
	first := c.job(b.shownJob())

	b.click("#new-job")
	b.sees("#order-title", "New job")
	assert.Empty(t, b.value(field("args.url")), "a job that was sent is no draft")
	b.click("#order .close", "#copy")
	b.enter(field("name"), "The copy")
	b.click("#submit")
	b.sees("#name", "The copy")
	second := c.job(b.shownJob())
	assert.Equal(t, first.Args, second.Args)
	assert.Equal(t, first.Limits, second.Limits)
}

func pageTryingSelectors(t *testing.T, b tab) {
	c, shop := serve(t, configIn("")), serveLamps(t)
	b.open(c.url, "")
	b.click("#new-job", "#suggest")
	b.isBlamed("args.url", "Give the URL")
	b.enter(field("args.url"), shop.url)
	b.enter(field("args.each"), ".prodcut")
	b.enter(field("args.field"), "name=h2")
	b.click("#try")
	b.sees("#tried", "0 items", ".prodcut")

	b.enter("#sample", shop.url+"/missing")
	b.click("#try")
	b.sees("#trial #order-error", "404")
	b.enter("#sample", "")

	b.click("#suggest")
	b.sees("#tried", "Filled in the selectors")
	assert.Contains(t, b.value(field("args.each")), "product")
	b.click("#try")
	b.sees("#tried", "30 items", "Lamp no00 "+markup, "10.5")
	b.looksRight()
	assert.Empty(t, c.states(), "a trial is no job")

	b.enter(field("spider"), "")
	b.enter(field("spider_file"), "\n\nbegin = []")
	b.click("#try")
	b.isBlamed("spider_file", "3")
	b.click("#suggest")
	b.sees("#tried", "Filled in the spider file")
	b.enter(field("args.url"), "")
	b.click("#try")
	b.sees("#tried", "30 items")
	b.click("#submit")
	b.sees("#items", "30")
	b.click("#tabs [href$=details]")
	b.sees("#job-order", "[[page]]")
}

func pageWithASchedule(t *testing.T, b tab) {
	config, delivered := configIn(t.TempDir()), new(atomic.Int64)
	config.Outputs = map[string]service.Output{"warehouse": func(service.OutputJob) (scraper.Sink, error) {
		return scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
			delivered.Add(int64(len(items)))
			return nil
		}), nil
	}}
	c, shop := serve(t, config), serveLamps(t)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	b.open(c.url, "schedules")
	b.click("#first-schedule", "#more summary", "#settings details:last-child summary")
	for name, value := range map[string]string{
		"name": "Nightly " + markup, "args.url": shop.url, "args.each": ".product", "args.deny": "more",
		"args.field": "name=h2\nprice=.price", "webhook": hook.URL, "cron": "0 3 29 2 *", "timezone": "Asia/Tokyo",
		"output": "warehouse",
	} {
		b.enter(field(name), value)
	}
	b.click("#submit")
	b.sees("#schedule", "Nightly "+markup, "0 3 29 2 * Asia/Tokyo", "No run has ended yet")
	path := "/api/schedules/" + strings.TrimPrefix(b.eval("location.hash"), "#schedule=")

	for n := range 3 {
		shop.redesigned.Store(n == 2)
		b.click("#schedule-run")
		hasEnded := func() bool { return len(decode[[]any](t, c.get(path+"/runs"))) > n }
		require.Eventually(t, hasEnded, patience, 10*time.Millisecond)
	}
	assert.EqualValues(t, 90, delivered.Load())
	b.counts("#trend rect", 3)
	b.counts("#trend rect.troubled", 1)
	b.sees("#runs tr:first-child .marked", "0%")
	b.sees("#runs .remark", "price")
	b.looksRight()

	b.click("#schedule-pause")
	b.sees("#schedule-state", "paused")
	b.click("#schedule-edit")
	b.enter(field("cron"), "0 4 29 2 *")
	b.click(field("changes"))
	b.enter(field("key"), "name")
	b.click("#submit")
	b.sees("#schedule", "0 4 29 2 * Asia/Tokyo", "paused", "price=.price", hook.URL, "warehouse", "Key\nname")

	b.click("#runs tr:last-child a", "#tabs [href$=details]")
	b.sees("#delivery", "delivered", "status 200")
	b.looksRight()
	b.click("#job-times a", "#schedule-delete", "#yes")
	b.sees("#no-schedules", "No schedules yet")
	assert.Len(t, c.states(), 3)
}
