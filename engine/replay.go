package engine

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

// A streamed body is too large to store with a request's progress. A response with no status stands in for it, whose
// body is the digest.
func isDigest(stored *spider.Response) bool { return stored.Status == 0 }

// prepareReplay says what to store if the visit ends with only some of its items committed.
//
// The committed items are passed over by their number, which holds only for the body that gave them. So a streamed
// body that has changed is read from its start: some items may then come twice, but none is lost.
func (v *visit) prepareReplay(res *spider.Response) error {
	if !v.crawl.job.Durable {
		return nil
	}
	if res.Stream == nil {
		replay := *res // the committer reads it while the callback works on the original
		replay.Header = res.Header.Clone()
		v.outbox.replay = &replay
		return nil
	}
	file, ok := res.Stream.(io.ReaderAt)
	if !ok { // middleware has put a stream of its own in the file's place
		return nil
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
		return fmt.Errorf("read the body's temporary file: %w", err)
	}
	v.outbox.replay = &spider.Response{Body: digest.Sum(nil)}
	if was := v.lease.Progress; was.Response != nil && !bytes.Equal(was.Response.Body, v.outbox.replay.Body) {
		v.crawl.log.Warn("the file has changed since a part of it was read, so all of it is read again",
			"request", loggedRequest{v.lease.Request}, "earlier items", was.Done-was.First)
		v.lease.Progress = frontier.Progress{First: was.Done, Done: was.Done}
		v.output.begin(v.crawl.job.Run, v.lease)
		v.outbox.begin(v.crawl, v.lease)
	}
	return nil
}
