package feed_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/s3test"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/objects/s3"
)

func inBucket(t *testing.T, options feed.Options) (*s3test.Server, feed.Options) {
	server := s3test.Start(t)
	bucket, err := s3.New(s3test.Bucket, server.Getenv)
	require.NoError(t, err)
	options.Bucket, options.Staging = bucket, t.TempDir()
	return server, options
}

func TestAFinishedBatchIsUploadedDuringTheCrawl(t *testing.T) {
	t.Parallel()
	server, options := inBucket(t, feed.Options{BatchItems: 1})
	sink := open(t, "a.jsonl", options, scraper.Job{})
	for _, item := range []string{"1", "2", "3"} {
		require.NoError(t, sink.Write(t.Context(), items(item)))
	}
	assert.Equal(t, map[string]string{"a-00001.jsonl": "1\n"}, server.Objects())
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	assert.Len(t, server.Objects(), 3)
	left, err := os.ReadDir(options.Staging)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestNoItemsDoNotReplaceAnObjectsItems(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"a.csv", "{type}.csv"} {
		server, options := inBucket(t, feed.Options{Replace: true})
		crawl(t, key, options, items(`{"a":1}`))
		before, hooks := server.Objects(), &scraper.SinkHooks{}
		sink := open(t, key, options, scraper.Job{Spider: "../my shop", Hooks: hooks})
		require.ErrorContains(t, hooks.Checks[0](t.Context(), 0), "no items to put in place of those in s3://shop/")
		require.NoError(t, sink.Close(t.Context(), scraper.Failed))
		assert.Equal(t, before, server.Objects())
	}
}
