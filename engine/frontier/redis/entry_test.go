package redis

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

func FuzzDecodeBody(f *testing.F) {
	b := newBody(frontier.ID{7}, &spider.Request{URL: "https://a/1"}, frontier.Progress{First: 1, Done: 300})
	b.note = pair("timeout", "no byte for 30s")
	f.Add(b.encode())
	f.Add(b.encode()[:20])
	f.Fuzz(func(t *testing.T, stored string) {
		first, err := decodeBody(stored)
		if err != nil {
			return
		}
		second, err := decodeBody(first.encode())
		require.NoError(t, err)
		require.Equal(t, first.Request.URL, second.Request.URL)
		second.Request = first.Request
		require.Equal(t, first, second)
	})
}
