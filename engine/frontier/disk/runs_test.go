package disk

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/internal/sample"
)

func TestIncrementalRun(t *testing.T) {
	t.Parallel()
	sample.Incremental(t, func(t *testing.T) func(frontier.Runs) frontier.Frontier {
		place := newPlace(t)
		return func(runs frontier.Runs) frontier.Frontier { return place.job(runs) }
	})
}

func TestAgainBeginsANewRunOnlyAfterACleanEnd(t *testing.T) {
	t.Parallel()
	place, again := newPlace(t), Options{Again: true}
	first := place.open(again)
	first.push(entry("/", 0), entry("/gone", 0))
	result := parsed(first.lease(1).Leases[0])
	result.Items, result.State = 1, map[string][]byte{"spider/a": []byte("kept"), "sink/a": {1}, "start/a": {1}}
	first.commit(result)
	first.exit()

	p := place.open(again)
	assert.Equal(t, first.info.Run, p.info.Run, "an unfinished run is resumed")
	result = failed(p.lease(1).Leases[0])
	result.Progress = halfWay()
	p.commit(result)
	p.die()

	p = place.open(again)
	assert.Equal(t, first.info.Run, p.info.Run, "the sinks may not have been closed")
	p.exit()
	p = place.open(Options{})
	assert.Equal(t, first.info.Run, p.info.Run, "no new run was asked for")
	p.exit()

	p = place.open(Options{Again: true, Input: "other URLs"})
	assert.NotEqual(t, first.info.Run, p.info.Run)
	assert.False(t, p.info.Resumed)
	assert.Empty(t, p.info.Tally)
	assert.Equal(t, "kept", p.value("spider/a")+p.value("sink/a")+p.value("start/a"))
	assert.Equal(t, []frontier.Verdict{frontier.Queued, frontier.Queued}, p.push(entry("/", 1), entry("/gone", 1)))
	assert.Zero(t, p.lease(2).Leases[1].Progress)
	p.exit()
	for failure, err := range place.job(Options{}).Failed(t.Context()) {
		require.NoError(t, err)
		t.Errorf("%v is from the run before", failure)
	}
}
