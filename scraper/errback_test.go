package scraper_test

import (
	"errors"
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/trawl/trawl/scraper"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

func TestIterErrbackPutsTheErrbacksValuesInPlaceOfEachError(t *testing.T) {
	seq := func(yield func(int, error) bool) {
		_ = yield(1, nil) && yield(0, errBroken) && yield(2, nil) && yield(0, errBroken)
	}
	calls := 0
	got := slices.Collect(scraper.IterErrback(seq, func(err error) iter.Seq[int] {
		assert.ErrorIs(t, err, errBroken)
		if calls++; calls == 2 {
			return nil
		}
		return slices.Values([]int{8, 9})
	}))
	assert.Equal(t, []int{1, 8, 9, 2}, got)
	assert.Equal(t, 2, calls)
}

func TestIterErrbackRecoversTheProducer(t *testing.T) {
	seq := func(yield func(int, error) bool) {
		yield(1, nil)
		panic(errBroken)
	}
	var seen []error
	got := slices.Collect(scraper.IterErrback(seq, func(err error) iter.Seq[int] {
		seen = append(seen, err)
		return slices.Values([]int{9})
	}))
	assert.Equal(t, []int{1, 9}, got)
	require.Len(t, seen, 1)
	var panicked *scraper.PanicError
	require.ErrorAs(t, seen[0], &panicked)
	assert.ErrorIs(t, panicked, errBroken)
	assert.Contains(t, string(panicked.Stack), "TestIterErrbackRecoversTheProducer")
}

func TestIterErrbackLetsThePanicOfTheLoopBodyPass(t *testing.T) {
	seq := func(yield func(int, error) bool) { yield(1, nil) }
	assert.PanicsWithValue(t, "body", func() {
		for range scraper.IterErrback(seq, func(error) iter.Seq[int] { t.Error("errback called"); return nil }) {
			panic("body")
		}
	})
}

func TestIterErrbackIsSilentAfterBreak(t *testing.T) {
	seq := func(yield func(int, error) bool) {
		yield(1, nil)
		yield(0, errBroken)
		panic("late")
	}
	for range scraper.IterErrback(seq, func(error) iter.Seq[int] { t.Error("errback called"); return nil }) {
		break
	}
}
