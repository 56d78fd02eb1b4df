package disk

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier/internal/sample"
)

var remake = flag.Bool("remake", false, "write the job in testdata for a format that is not yet released")

func TestAJobOfFormat1IsFinished(t *testing.T) {
	t.Parallel()
	if *remake {
		synctest.Test(t, writeSample) // whose times are long past on any machine
	}
	place := onDisk(t)
	require.NoError(t, os.CopyFS(place.dir, os.DirFS("testdata/job-v1")))
	sample.Finish(t, place.job(Options{Input: sample.Input}))
	sample.Continue(t, place.job(Options{Incremental: true}))
}

// writeSample leaves a store with both a table and a log.
func writeSample(t *testing.T) {
	place := &place{t, fmt.Sprint("testdata/job-v", format), vfs.Default}
	require.NoError(t, os.RemoveAll(place.dir))
	p := &process{job: place.job(Options{Input: sample.Input}), t: t}
	sample.Write(t, p.job)
	require.NoError(t, p.store.db.Flush())
	p.commit()
	p.die()
}
