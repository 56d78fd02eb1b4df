package feed_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/feed"
	"github.com/trawl/trawl/spider/spidertest"
)

type Names struct{}

func (Names) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	for row, err := range feed.CSV(res, "name") {
		if err != nil {
			return err
		}
		out.Item(row.Get("name"))
	}
	return nil
}

func TestAJobResumesInsideAFeedOnlyIfThatIsUnchanged(t *testing.T) {
	for name, tt := range map[string]struct{ then, second, third string }{
		"unchanged":   {"a b c d e f", "c d", "e f"},
		"same length": {"a x b c d e", "a x", "b c d e"},
		"shorter":     {"b c d", "b c", "d"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			run := func(names string, limit int64) string {
				site := spidertest.Page("name\n" + strings.ReplaceAll(names, " ", "\n"))
				config := spidertest.Config(engine.Config{Frontier: disk.New(dir, disk.Options{}), MaxItems: limit})
				got := spidertest.Run(t, feed.New("names", Names{}).StartAt("shop.test/all.csv"), site, config)
				return strings.Join(got.Items, " ")
			}
			assert.Equal(t, "a b", run("a b c d e f", 2))
			assert.Equal(t, tt.second, run(tt.then, 4))
			assert.Equal(t, tt.third, run(tt.then, 0))
		})
	}
}
