package frontier_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

func TestBrowserInputTellsRequestsApart(t *testing.T) {
	id := func(steps ...spider.Step) frontier.ID {
		req := &spider.Request{Method: "GET", URL: "http://shop.test/search"}
		if steps != nil {
			req.Render = &spider.Render{Steps: steps}
		}
		return frontier.Fingerprint(req)
	}
	assert.NotEqual(t, id(spider.Step{Fill: "#q", Value: "tea"}), id(spider.Step{Fill: "#q", Value: "coffee"}))
	assert.NotEqual(t, id(spider.Step{Script: "show(1)"}), id(spider.Step{Script: "show(2)"}))
	assert.Equal(t, id(), id(spider.Step{Click: ".more"}, spider.Step{Scroll: true}), "as stored jobs have it")
}
