package frontiertest

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

func queueChecks() []check {
	return []check{
		{"an ID is queued once", queuedOnce},
		{"the ID alone tells duplicates", idDecides},
		{"a request comes back whole", requestIsWhole},
		{"a large body is kept through delays", largeBodyIsKept},
		{"the start has no URL", startIsQueued},
		{"a large push is kept in order", largePush},
		{"a lease is at most n requests", leaseIsBounded},
		{"depth first", ordered(frontier.DepthFirst, "top high far deep deep2 near near2 low end")},
		{"breadth first", ordered(frontier.BreadthFirst, "top high near near2 deep deep2 far low end")},
		{"a level waits for the one above", levelWaitsForLeased},
		{"a level waits for a retry above", levelWaitsForRetry},
		{"hosts take turns", hostsTakeTurns},
		{"a request waits for its time", requestWaits},
		{"a delayed request comes by itself", delayedComes},
		{"a push wakes", pushWakes},
	}
}

func queuedOnce(j *job) {
	w := j.open()
	j.Empty(w.push())
	j.Equal([]frontier.Verdict{frontier.Queued, frontier.Queued, frontier.Duplicate}, w.add("a/1", "b/1", "a/1"))
	duplicates := []frontier.Verdict{frontier.Duplicate, frontier.Duplicate}
	j.Equal(duplicates, w.add("a/1", "b/1"), "while queued")
	leases := w.expect("a/1", "b/1")
	j.Equal(duplicates, w.add("a/1", "b/1"), "while leased")
	w.settle(parsed(leases[0]), failed(leases[1], "timeout"))
	j.Equal(duplicates, w.add("a/1", "b/1"), "when done")
	j.Zero(w.pending())
}

func idDecides(j *job) {
	w := j.open()
	first, second := page("a/1"), page("a/1")
	second.ID = first.ID.Derive(first.ID, 1)
	j.Equal([]frontier.Verdict{frontier.Queued, frontier.Queued}, w.push(first, second))
	j.Equal(first.ID, w.next().ID)
	j.Equal(second.ID, w.next().ID)
}

func requestIsWhole(j *job) {
	past := time.Date(1999, 2, 3, 4, 5, 6, 0, time.UTC)
	want := spider.Request{
		URL: "https://ann:pw@a:8443/caf%C3%A9?q={1}", Method: http.MethodPost, Body: []byte("\x00\xff\r\n"),
		Header:   http.Header{"Accept": {"text/html", "*/*"}, "X-Name": {"caf\xe9"}},
		Priority: -3, NotBefore: past, Session: "ann",
		AllowDuplicate: true, AllowOffsite: true, RetryUnsafe: true, AcceptStatus: []int{404, 410}, HTMLOnly: true,
		Stream: true, SpoolDir: "spool", MaxSize: 1 << 40, Render: &spider.Render{WaitFor: ".price"},
		Revisit: true, Modified: past, ReportSkip: true,
		Trail: spider.Trail{
			Kind: "Listing", Data: []byte(`{"Page":2}`), Depth: 7, StartOrigin: "https://home", Referer: "https://home/",
			Redirects: []string{"https://a/0", "https://a/1"}, Tries: 2, Refusals: 1,
		},
	}
	w := j.open()
	id := frontier.Fingerprint(&want)
	w.push(frontier.Entry{ID: id, Request: want.Clone()})
	lease := w.next()
	got := *lease.Request
	got.NotBefore, got.Modified = got.NotBefore.UTC(), got.Modified.UTC()
	j.Equal(want, got)
	j.Equal(id, lease.ID)
	j.Equal("a:8443", lease.Slot.Host)
	j.Zero(lease.Progress)
	j.False(lease.Poison)
}

func largeBodyIsKept(j *job) {
	w, form := j.open(), page("a/form")
	form.Request.Body = []byte(strings.Repeat("q=1&", 1<<15))
	w.push(form, page("a/next"))
	lease := w.expect("a/form", "a/next")[0]
	w.settle(retried(lease, moment))
	lease = w.next()
	j.Equal(form.ID, lease.ID)
	j.Equal(1, lease.Request.Trail.Tries)
	j.Equal(form.Request.Body, lease.Request.Body)
}

func startIsQueued(j *job) {
	w := j.open()
	start := frontier.Entry{ID: frontier.ID{1}, Request: &spider.Request{}}
	j.Equal([]frontier.Verdict{frontier.Queued, frontier.Duplicate}, w.push(start, start))
	lease := w.next()
	j.Equal(start.ID, lease.ID)
	j.Empty(lease.Request.URL)
	j.Empty(lease.Slot.Host)
	w.settle(parsed(lease))
	j.Zero(w.pending())
}

func largePush(j *job) {
	want := make([]string, 3000)
	for i := range want {
		want[i] = fmt.Sprint("a/", i)
	}
	j.pace.Slots = len(want)
	w := j.open()
	w.add(want...)
	var got []frontier.Lease
	for len(got) < len(want) {
		leases := w.offer(len(want)).Leases
		j.NotEmpty(leases)
		got = append(got, leases...)
	}
	j.Equal(want, names(got))
	results := make([]frontier.Result, len(got))
	for i, lease := range got {
		results[i] = parsed(lease)
	}
	w.settle(results...)
	j.Zero(w.pending())
}

func leaseIsBounded(j *job) {
	w := j.open()
	w.add("a/1", "a/2", "a/3", "b/1", "c/1")
	for _, step := range []struct{ n, want int }{{0, 0}, {1, 1}, {2, 2}, {plenty, 2}, {plenty, 0}} {
		offer := w.offer(step.n)
		j.Len(offer.Leases, step.want)
		j.EqualValues(5, offer.Pending)
	}
}

func ordered(order frontier.Order, want string) func(*job) {
	return func(j *job) {
		j.opts.Order = order
		w := j.open()
		w.push(ranked("a/end", math.MinInt32, 1), ranked("a/low", -1, 9), ranked("a/near", 0, 1))
		w.push(ranked("a/deep", 0, 2), ranked("a/deep2", 0, 2), ranked("a/near2", 0, 1))
		w.push(ranked("a/high", 300, 0), ranked("a/far", 0, 70_000), ranked("a/top", math.MaxInt32, 1))
		j.Equal(want, strings.ReplaceAll(strings.Join(w.drain(), " "), "a/", ""))
	}
}

func levelWaitsForLeased(j *job) {
	j.opts.Order = frontier.LevelByLevel
	w := j.open()
	w.push(ranked("a/deep", 0, 2), ranked("a/1", 0, 1), ranked("a/2", 0, 1), ranked("b/deep", 0, 2))
	leases := w.expect("a/1", "a/2", "b/deep")
	w.finish(leases...)
	w.commit(parsed(leases[0]))
	w.expect()
	w.wakes(func() { w.commit(parsed(leases[1])) })
	w.expect("a/deep")
}

func levelWaitsForRetry(j *job) {
	j.opts.Order = frontier.LevelByLevel
	w := j.open()
	w.push(ranked("a/1", 0, 1), ranked("a/deep", 0, 2))
	w.settle(retried(w.next(), moment))
	lease := w.next()
	j.Equal("a/1", name(lease.Request))
	w.settle(retried(lease, never))
	w.add("a/0")
	w.settle(parsed(w.expect("a/0")[0]))
	w.expect()
}

func hostsTakeTurns(j *job) {
	w := j.open()
	w.push(ranked("a/0", 9, 0))
	w.add("a/1", "a/2", "a/3", "b/1", "b/2", "b/3", "c/1", "c/2", "c/3")
	for range 3 {
		hosts := []string{w.next().Slot.Host, w.next().Slot.Host, w.next().Slot.Host}
		j.ElementsMatch([]string{"a", "b", "c"}, hosts)
	}
}

func requestWaits(j *job) {
	w := j.open()
	late := ranked("a/late", 9, 0)
	late.Request.NotBefore = time.Now().Add(never)
	w.push(late, page("a/now"))
	w.settle(parsed(w.expect("a/now")[0]))
	w.waitsLong(1)
}

// waitsLong checks that nothing is on offer, and that the engine is told to come back within the long delay.
func (w *worker) waitsLong(pending int64) {
	offer := w.offer(plenty)
	w.Empty(names(offer.Leases))
	w.Equal(pending, offer.Pending)
	w.Positive(offer.Wait)
	w.LessOrEqual(offer.Wait, never+time.Second)
}

func delayedComes(j *job) {
	w := j.open()
	soon, late := page("a/soon"), page("a/late")
	due := time.Now().Add(moment)
	soon.Request.NotBefore, late.Request.NotBefore = due, due.Add(never)
	w.push(late, soon)
	j.Equal(soon.ID, w.next().ID)
	j.False(time.Now().Before(due))
}

func pushWakes(j *job) {
	w := j.open()
	w.expect()
	w.wakes(func() { w.add("a/1") })
	w.expect("a/1")
}
