package frontiertest

import (
	"net/http"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

func resultChecks() []check {
	return []check{
		{"a request is pending until it is settled", pendingUntilSettled},
		{"a requeued request keeps its place", requeuedKeepsPlace},
		{"a requeued request waits for its time", requeuedWaits},
		{"a redirect moves a request to its new host", redirectMoves},
		{"progress is kept for the next lease", progressIsKept},
		{"a page is claimed by one request", claimedOnce},
		{"state is loaded as last committed", stateIsLoaded},
	}
}

func pendingUntilSettled(j *job) {
	w := j.open()
	w.add("a/1", "b/1", "c/1")
	leases := w.expect("a/1", "b/1", "c/1")
	w.finish(leases...)
	w.commit(frontier.Result{Lease: leases[0], Step: frontier.Advanced, Progress: frontier.Progress{Done: 5}})
	w.expect()
	for i, step := range []frontier.Step{frontier.Parsed, frontier.Skipped, frontier.Failed} {
		j.Equal(3-i, w.pending())
		w.commit(frontier.Result{Lease: leases[i], Step: step})
	}
	j.Zero(w.pending())
	w.expect()
}

func requeuedKeepsPlace(j *job) {
	w := j.open()
	w.add("a/1", "a/2", "a/3")
	first, second := w.next(), w.next()
	w.settle(redirected(second, "a/moved"), retried(first, 0))
	j.Equal(3, w.pending())
	again := w.next()
	j.Equal(first.ID, again.ID)
	j.Equal(1, again.Request.Trail.Tries)
	w.settle(parsed(again))
	j.Equal([]string{"a/moved", "a/3"}, w.drain())
}

func requeuedWaits(j *job) {
	w := j.open()
	w.add("a/1", "a/2")
	leases := w.expect("a/1", "a/2")
	w.settle(retried(leases[0], never))
	w.finish(leases[1])
	w.waitsLong(2)
	w.wakes(func() { w.commit(retried(leases[1], 0)) })
	w.expect("a/2")
}

func redirectMoves(j *job) {
	j.pace.Slots = 1
	w := j.open()
	w.add("a/1", "b/1")
	leases := w.expect("a/1", "b/1")
	w.settle(redirected(leases[0], "b/moved"))
	j.Equal(2, w.pending())
	w.expect()

	w.settle(parsed(leases[1]))
	moved := w.expect("b/moved")[0]
	j.Equal(leases[0].ID, moved.ID)
	j.Equal("b", moved.Slot.Host)
	j.Equal([]string{"https://a/1"}, moved.Request.Trail.Redirects)

	for _, hop := range []string{"a/back", "b/moved", "c/end"} {
		w.settle(redirected(moved, hop))
		moved = w.expect(hop)[0]
	}
	w.settle(parsed(moved))
	j.Zero(w.pending())
	j.Equal([]frontier.Verdict{frontier.Duplicate}, w.add("a/1"))
}

func halfWay() frontier.Progress {
	return frontier.Progress{First: 3, Done: 1 << 60, Response: &spider.Response{
		URL: "https://a/1", Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/html"}},
		Body: []byte("<p>\x00\xff"), Address: "192.0.2.1:443", Cached: true, Unchanged: true, Screenshot: []byte("PNG"),
	}}
}

func (j *job) sameProgress(want, got frontier.Progress) {
	if got.Response != nil {
		kept := *got.Response
		kept.Request, got.Response = nil, &kept
	}
	j.Equal(want, got)
}

func progressIsKept(j *job) {
	w := j.open()
	w.add("a/1")
	lease, progress := w.next(), halfWay()
	w.commit(frontier.Result{Lease: lease, Step: frontier.Advanced, Progress: progress})
	progress.Done++
	result := retried(lease, 0)
	result.Progress = progress
	w.settle(result)
	lease = w.next()
	j.sameProgress(progress, lease.Progress)

	result = redirected(lease, "b/1")
	result.Progress = lease.Progress
	w.settle(result)
	lease = w.next()
	j.sameProgress(progress, lease.Progress)

	result = retried(lease, 0)
	result.Progress = frontier.Progress{First: 8, Done: 9}
	w.settle(result)
	j.sameProgress(result.Progress, w.next().Progress)
}

func claimedOnce(j *job) {
	w := j.open()
	w.add("a/1", "a/2", "a/pushed")
	first, second := w.next(), w.next()
	j.False(w.claim(first, "a/pushed"))
	j.True(w.claim(first, "a/1"), "a redirect to itself")
	j.True(w.claim(first, "a/target"))
	j.False(w.claim(second, "a/target"))
	j.Equal([]frontier.Verdict{frontier.Duplicate}, w.add("a/target"))

	w.settle(retried(first, 0))
	first = w.next()
	j.True(w.claim(first, "a/target"), "again by the same request")
	w.settle(parsed(first))
	j.False(w.claim(second, "a/target"), "after its request is done")
	j.Equal(2, w.pending())
}

func stateIsLoaded(j *job) {
	w := j.open()
	missing, err := w.Load(j.t.Context(), "cursor")
	j.NoError(err)
	j.Nil(missing)
	w.add("a/1", "b/1")
	for _, lease := range w.expect("a/1", "b/1") {
		result := parsed(lease)
		result.State = map[string][]byte{"cursor": []byte(lease.Slot.Host)}
		w.settle(result)
		j.Equal(lease.Slot.Host, w.load("cursor"))
	}
	j.NoError(w.Commit(j.t.Context(), frontier.Checkpoint{State: map[string][]byte{"feed": {0, 0xff}}}))
	j.Equal("\x00\xff", w.load("feed"))
	j.Equal("b", w.load("cursor"))
}
