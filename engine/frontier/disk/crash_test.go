package disk

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
)

const treePages = 40

// crawlTree crawls a binary tree of pages as far as it gets. Each page adds a row to a feed whose whole content is
// committed as its position. It calls committed with each feed that Commit has confirmed. The pages carry ballast
// bytes, to make Pebble write tables.
func crawlTree(t *testing.T, j *job, ballast int, committed func(feed string)) (err error) {
	ctx := t.Context()
	if _, err := j.Open(ctx, options()); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, j.Close()) }()
	feed, err := j.Load(ctx, "sink/feed")
	links := []frontier.Entry{entry("/0", 0)}
	var results []frontier.Result
	for err == nil {
		if _, err := j.Push(ctx, links); err != nil {
			return err
		}
		position := map[string][]byte{"sink/feed": feed}
		if err := j.Commit(ctx, frontier.Checkpoint{Results: results, State: position}); err != nil {
			return err
		}
		committed(string(feed))
		var offer frontier.Offer
		if offer, err = j.Lease(ctx, 3); offer.Pending == 0 {
			break
		}
		links, results = nil, nil
		for _, lease := range offer.Leases {
			j.Finish(lease.Slot, options().Pace(""), true)
			page, _ := strconv.Atoi(pathOf(lease)[1:])
			for _, child := range []int{2*page + 1, 2*page + 2, page / 2} {
				link := entry(fmt.Sprint("/", child%treePages), 1)
				link.Request.Body = make([]byte, ballast)
				links = append(links, link)
			}
			feed, results = fmt.Append(feed, page, " "), append(results, parsed(lease))
		}
	}
	return err
}

// finishTree checks that a job has kept what was confirmed, and goes on to give each page once.
func finishTree(t *testing.T, p *place, confirmed string) {
	t.Helper()
	var feed string
	require.NoError(t, crawlTree(t, p.job(Options{}), 0, func(now string) {
		require.True(t, strings.HasPrefix(now, confirmed), "%q has lost part of %q", now, confirmed)
		feed = now
	}))
	var want []string
	for page := range treePages {
		want = append(want, strconv.Itoa(page))
	}
	require.ElementsMatch(t, want, strings.Fields(feed))
	status, err := p.job(Options{}).Status(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, treePages, status.Tally.Sum(frontier.CountParsed))
}

func TestPowerLossAtEveryWrite(t *testing.T) {
	t.Parallel()
	type loss struct {
		fs        *vfs.MemFS
		confirmed string
	}
	var mu sync.Mutex
	var losses []loss
	var confirmed string
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	p := newPlace(t)
	p.fs = errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			kept := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(3), RNG: random}
			losses = append(losses, loss{disk.CrashClone(kept), confirmed})
		}
		return nil
	}))
	for range 2 { // the second time, it is the recovery that is cut off
		require.NoError(t, crawlTree(t, p.job(Options{}), 0, func(feed string) {
			mu.Lock()
			defer mu.Unlock()
			confirmed = feed
		}))
	}
	require.Greater(t, len(losses), 50)
	for _, loss := range losses {
		p.fs = loss.fs
		finishTree(t, p, loss.confirmed)
	}
}

func TestAFullDiskIsAnErrorAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, ballast := range []int{0, memTableSize / 60} {
		refusals := 0
		for room := int64(0); ; room += 5 + room*int64(min(ballast, 1)) {
			p, disk := newPlace(t), vfs.NewMem()
			var writes atomic.Int64
			p.fs = errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if (op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite) && writes.Add(1) > room {
					return syscall.ENOSPC
				}
				return nil
			}))
			var confirmed string
			err := crawlTree(t, p.job(Options{}), ballast, func(feed string) { confirmed = feed })
			if err == nil {
				break
			}
			refusals++
			require.ErrorContains(t, err, "the disk is full")
			require.Error(t, crawlTree(t, p.job(Options{}), 0, func(string) {}), "the disk is still full")
			p.fs = disk
			finishTree(t, p, confirmed)
		}
		assert.Greater(t, refusals, 3)
	}
}
