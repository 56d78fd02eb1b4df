package frontiertest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/middleware/throttle"
)

func paceChecks() []check {
	return []check{
		{"a slot is free before its request is settled", slotsLimit},
		{"finishing sets the number of slots", slotsChange},
		{"downloads keep their gap", gapIsKept},
		{"a gap counts from the last start", gapFromLastStart},
		{"an unused slot needs no gap", unusedNeedsNoGap},
		{"a rest ends by itself", restEnds},
		{"a rest is never shortened", restStands},
		{"hosts on one address share a limit", addressLimit},
		{"a host's own slots prevail over its address", ownSlotsPrevail},
		{"a permit takes a slot", permitTakesSlot},
		{"a permit goes before the queue", permitGoesFirst},
		{"a permit keeps the pace", permitKeepsPace},
		{"slots hold under concurrent use", slotsHoldConcurrently},
	}
}

func slotsLimit(j *job) {
	j.pace.Slots = 2
	w := j.open()
	w.add("a/1", "a/2", "a/3", "a/4", "b/1")
	leases := w.expect("a/1", "a/2", "b/1")
	w.expect()
	w.wakes(func() { w.finish(leases[0]) })
	w.expect("a/3")
	w.commit(parsed(leases[0]))
	w.expect()
}

func slotsChange(j *job) {
	j.pace.Slots = 1
	w := j.open()
	w.add("a/1", "a/2", "a/3", "a/4", "a/5", "a/6")
	w.Finish(w.expect("a/1")[0].Slot, throttle.Pace{Slots: 3}, true)
	for _, lease := range w.expect("a/2", "a/3", "a/4") {
		w.expect()
		w.Finish(lease.Slot, throttle.Pace{Slots: 1}, true)
	}
	w.expect("a/5")
}

func gapIsKept(j *job) {
	j.pace.Gap = moment
	w := j.open()
	w.add("a/1", "a/2", "a/3")
	began := time.Now()
	for i := range 3 {
		w.next()
		j.GreaterOrEqual(time.Since(began), time.Duration(i)*moment)
	}
}

func gapFromLastStart(j *job) {
	w := j.open()
	w.add("a/1", "a/2")
	lease := w.next()
	w.Finish(lease.Slot, throttle.Pace{Slots: plenty, Gap: never}, true)
	w.commit(parsed(lease))
	w.waitsLong(1)
	w.add("b/1")
	w.expect("b/1")
}

func unusedNeedsNoGap(j *job) {
	j.pace.Gap = never
	w := j.open()
	w.add("a/1", "a/2", "a/3")
	w.Finish(w.expect("a/1")[0].Slot, j.pace, false)
	w.finish(w.expect("a/2")...)
	w.waitsLong(3)
}

func restEnds(j *job) {
	w := j.open()
	w.add("a/1", "a/2")
	lease := w.next()
	began := time.Now()
	w.Finish(lease.Slot, throttle.Pace{Slots: 1, Rest: moment}, true)
	w.next()
	j.GreaterOrEqual(time.Since(began), moment)
}

func restStands(j *job) {
	w := j.open()
	w.add("a/1", "a/2")
	leases := w.expect("a/1", "a/2")
	w.Finish(leases[0].Slot, throttle.Pace{Slots: plenty, Rest: never}, true)
	w.Finish(leases[1].Slot, throttle.Pace{Slots: plenty, Rest: time.Nanosecond}, true)
	w.commit(parsed(leases[0]), parsed(leases[1]))
	w.expect()
	w.add("a/3", "b/1")
	w.expect("b/1")
	w.waitsLong(2)
}

// learnAddress makes the address in the job's pace known for the hosts, as their first downloads do.
func (w *worker) learnAddress(hosts ...string) {
	for _, host := range hosts {
		w.add(host + "/first")
		w.settle(parsed(w.next()))
	}
}

func addressLimit(j *job) {
	j.pace, j.opts.PerAddress = throttle.Pace{Slots: 2, Address: "192.0.2.1:443"}, 3
	w := j.open()
	w.learnAddress("a", "b", "c")
	w.add("a/1", "a/2", "b/1", "b/2", "c/1", "c/2")
	leases := w.offer(plenty).Leases
	j.Len(leases, 3)
	for range 3 {
		w.expect()
		w.wakes(func() { w.finish(leases[0]) })
		leases = append(leases[1:], w.next())
	}
}

func ownSlotsPrevail(j *job) {
	j.pace, j.opts.PerAddress = throttle.Pace{Slots: 3, Address: "192.0.2.1:443"}, 2
	w := j.open()
	w.learnAddress("a")
	w.add("a/1", "a/2", "a/3", "a/4")
	w.expect("a/1", "a/2", "a/3")
}

func permitTakesSlot(j *job) {
	j.pace.Slots = 1
	w := j.open()
	slot, err := w.permit(patience)
	j.NoError(err)
	j.Equal("a", slot.Host)
	j.Zero(w.pending())
	w.add("a/1")
	w.expect()
	_, err = w.permit(moment)
	j.ErrorIs(err, context.DeadlineExceeded)
	w.Finish(slot, j.pace, true)
	j.Equal("a/1", name(w.next().Request), "a permit that was given up holds nothing")
}

func permitGoesFirst(j *job) {
	j.pace.Slots = 1
	w := j.open()
	for i := range plenty {
		w.add(fmt.Sprint("a/", i))
	}
	lease := w.next()
	var waiter sync.WaitGroup
	defer waiter.Wait()
	var slot frontier.Slot
	waiter.Go(func() {
		var err error
		slot, err = w.permit(patience)
		assert.NoError(j.t, err)
	})
	// Nothing shows that the permit has begun to wait, so the queue may win until it has.
	for {
		time.Sleep(moment)
		w.finish(lease)
		leases := w.offer(1).Leases
		if len(leases) == 0 {
			break
		}
		lease = leases[0]
	}
	waiter.Wait()
	w.Finish(slot, j.pace, true)
	w.next()
}

func permitKeepsPace(j *job) {
	j.pace.Gap = moment
	w := j.open()
	w.add("a/1")
	began := time.Now()
	w.next()
	slot, err := w.permit(patience)
	j.NoError(err)
	j.GreaterOrEqual(time.Since(began), moment)
	w.Finish(slot, throttle.Pace{Slots: plenty, Rest: never}, true)
	_, err = w.permit(moment)
	j.ErrorIs(err, context.DeadlineExceeded)
}

func slotsHoldConcurrently(j *job) {
	const requests = 60
	j.pace.Slots = 3
	w := j.open()
	for i := range requests {
		w.add(fmt.Sprint("a/", i))
	}
	var active atomic.Int64
	download := func(slot frontier.Slot) {
		assert.LessOrEqual(j.t, int(active.Add(1)), j.pace.Slots)
		time.Sleep(time.Millisecond)
		active.Add(-1)
		w.Finish(slot, j.pace, true)
	}
	var downloads sync.WaitGroup
	defer downloads.Wait()
	for range requests {
		lease := w.next()
		downloads.Go(func() {
			download(lease.Slot)
			if slot, err := w.permit(patience); assert.NoError(j.t, err) {
				download(slot)
			}
		})
	}
}

func gateIsShared(j *job) {
	j.pace.Slots, j.opts.Gate = 1, frontier.NewGate()
	other := j.backend.newJob(j.t)
	other.pace, other.opts.Gate = j.pace, j.opts.Gate
	first, second := j.open(), other.open()
	first.add("a/1")
	second.add("a/1", "b/1")
	lease := first.next()
	second.expect("b/1")
	second.wakes(func() { first.finish(lease) })
	second.expect("a/1")
}
