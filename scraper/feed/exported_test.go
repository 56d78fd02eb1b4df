package feed_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/feed/xlsx"
)

func TestExport(t *testing.T) {
	t.Parallel()
	items := slices.Values([][]byte{[]byte(`{"a":1}`), []byte(`{"a":2,"late":"=x"}`)})
	for want, options := range map[string]feed.Options{
		"a,late\n1,\n2,'=x\n":                  {Format: "csv"},
		"{\"late\":null}\n{\"late\":\"=x\"}\n": {Format: "JSONL", Fields: []string{"late"}},
	} {
		var out bytes.Buffer
		require.NoError(t, feed.Export(&out, items, options))
		assert.Equal(t, want, out.String())
	}

	var out bytes.Buffer
	require.ErrorContains(t, feed.Export(&out, items, feed.Options{Format: "doc"}), "unknown format")
	long := slices.Values([][]byte{[]byte(`{}`), []byte(`{"a":"` + strings.Repeat("x", 1<<15) + `"}`)})
	err := feed.Export(&out, long, feed.Options{Format: "xlsx", Formats: []feed.Format{xlsx.Format{}}})
	require.ErrorContains(t, err, "item 2: ")
	assert.Empty(t, out.String())
}
