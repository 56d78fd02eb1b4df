package engine

import (
	"encoding/hex"
	"errors"
	"iter"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/stack"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A visit downloads one leased request, and scrapes what its callback or errback emits.
type visit struct {
	scrape
	runtime  pageRuntime
	program  *spider.Program
	frontier frontier.Frontier
	stored   bool // the request may come from another build of the spider
	durable  bool
	partial  sync.Once
}

func (v *visit) run() {
	stack.Reserve()
	returned := false
	defer func() {
		if !returned { // as after a test's t.Fatal; it may have kept its slot
			v.control.abort(errors.New("download middleware or a hook called runtime.Goexit"))
		}
	}()
	v.downloadAndParse()
	v.finish()
	returned = true
}

func (v *visit) downloadAndParse() {
	v.outcome.phase = inDownload
	slot := v.runtime.fetcher.leasedSlot(v.lease.Slot)
	if err := v.restore(); err != nil {
		slot.free()
		v.limits.notAPage()
		_ = v.decide(err) // an errback would not get its data either
		return
	}
	res, err := v.obtain(slot)
	v.runtime.page.Store(res)
	defer v.runtime.page.Store(nil)
	if res != nil && res.Stream != nil {
		defer res.Stream.Close()
	}
	if err == nil && res.Request.Accepts(res.Status) {
		err = v.admitPage(res)
	} else {
		v.limits.notAPage()
	}
	if err == nil && v.durable {
		err = v.prepareReplay(res)
	}
	v.handle(func(yield func(spider.Output, error) bool) { // lazily, so that a middleware's panic is recovered too
		if err != nil {
			yield(spider.Output{}, err)
			return
		}
		v.outcome.phase, v.outcome.status = inCallback, res.Status
		v.filter.checkLinks(res, v.runtime.chains.parse(v.ctx, res), v.claim)(yield)
	}, v.errback)
}

// restore refuses a request of an earlier process that can no longer be parsed.
func (v *visit) restore() error {
	if v.stored {
		return v.program.Check(v.lease.Request)
	}
	return nil
}

// obtain returns the response, and has freed the host's slot by then: a callback may fetch from this host.
func (v *visit) obtain(slot *slot) (*spider.Response, error) {
	if v.lease.Poison {
		slot.free()
		return nil, &spider.DownloadError{Cause: "poison", Err: errors.New("the process kept dying on this request")}
	}
	if res := storedResponse(v.lease); res != nil {
		slot.free()
		v.output.hold(int64(len(v.lease.Progress.Response.Body)))
		return res, nil
	}
	if err := v.filter.checkRequest(v.lease); err != nil {
		slot.free()
		return nil, err
	}
	res, bytes, err := v.runtime.fetcher.download(v.ctx, v.lease.Request, slot)
	v.output.downloaded(bytes)
	if err == nil {
		v.hooks.response(res)
	}
	return res, err
}

// admitPage lets a response go to its callback, unless it is there by a second way or past the page limit.
func (v *visit) admitPage(res *spider.Response) error {
	err := v.claimRedirect()
	if err == nil {
		err = v.filter.checkPage(v.lease, res, v.claim)
	}
	if err != nil {
		v.limits.notAPage()
		return err
	}
	return v.runtime.admit(v.ctx, func() string { return hex.EncodeToString(v.lease.ID[:]) }, true)
}

// claimRedirect filters the page at the end of a redirect. The hops before it pass freely, since sites send many
// pages through one URL to set a cookie. So does the answer to a form, which differs with what was sent.
func (v *visit) claimRedirect() error {
	req := v.lease.Request
	if len(req.Trail.Redirects) == 0 {
		return nil
	}
	plainLink := v.filter.fingerprint(&spider.Request{URL: req.Trail.Redirects[0], Session: req.Session, Trail: req.Trail})
	target := v.filter.fingerprint(req)
	if v.lease.ID != plainLink || v.lease.ID == target {
		return nil
	}
	first, err := v.frontier.Claim(v.ctx, v.lease, target)
	if err != nil || first {
		return v.control.fatal(v.ctx, err)
	}
	v.collector.collapsed(weburl.HideSecrets(req.String()))
	return spider.Skip(skipDuplicate)
}

// claim gives a key to the first request of the job that asks, and reports whether that is this one.
func (v *visit) claim(key string) (bool, error) {
	req := *v.lease.Request
	req.Key = key
	isOwn, err := v.frontier.Claim(v.ctx, v.lease, frontier.Fingerprint(&req))
	return isOwn, v.control.fatal(v.ctx, err)
}

// errback runs the spider's errback, if err is a failure.
func (v *visit) errback(err error) iter.Seq[spider.Output] {
	isFirst := !v.outcome.decided
	failure := v.decide(err)
	if isFirst && v.outcome.skip != "" && v.outcome.phase == inDownload && v.lease.Request.ReportSkip {
		failure = &spider.Failure{Request: v.lease.Request, Err: err}
	} else if failure == nil {
		return nil
	}
	failure.Response = v.runtime.Page()
	from := failure.Response
	if from == nil { // the errback's links still need a page to come from
		from = &spider.Response{Request: failure.Request, URL: failure.Request.URL}
	}
	outputs := v.runtime.chains.filter(v.ctx, from, v.program.Fail(v.ctx, failure, from))
	return scraper.IterErrback(outputs, func(err error) iter.Seq[spider.Output] {
		if !v.control.obeys(err) && !errors.Is(err, failure.Err) && v.ctx.Err() == nil {
			v.outcome.errback = err
		}
		return nil
	})
}

// finish settles the request. A page that is to be visited again does not count yet.
func (v *visit) finish() {
	addCounts := v.settleCounts(&v.runtime.runtime)
	pages, uncounted := int(v.runtime.admitted.Load()), 0
	if v.unfinished() || v.outcome.requeue != nil {
		uncounted = pages
	}
	if v.unfinished() {
		v.countPartial()
	}
	v.settle(func(b *batch) {
		b.countN(countPages, "", int64(pages-uncounted))
		addCounts(b)
		if b.Step == frontier.Parsed {
			b.count(frontier.CountParsed, "")
			if len(v.program.Checks) > 0 {
				b.count(countChecked, "")
			}
		}
	})
	v.limits.parsed(pages, uncounted)
}

// countPartial counts a page that is cut short after it has given items, so that the stats show no item without its
// page. It may be called from any goroutine.
func (v *visit) countPartial() {
	if v.output.hasProgress() {
		v.partial.Do(func() { v.collector.add(frontier.Tally{{Name: countPartial}: 1}) })
	}
}
