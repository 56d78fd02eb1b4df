package service_test

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// watchPaused opens the page of a crawl that has not begun. As in the command, its server goes when it ends.
func (b tab) watchPaused(args spider.Args, config engine.Config) (server *httptest.Server, ended <-chan error) {
	config.AllowPrivate, config.IgnoreRobots, config.Retries = true, true, engine.None
	crawl := service.Crawl{Spider: "site", Fill: fill.New(fill.Options{})}
	crawl.Watch(&config)
	var err error
	crawl.Engine, err = engine.FromRecipe(site.Recipe{}, args, config)
	require.NoError(b.t, err)
	dashboard, err := service.NewDashboard(crawl, token)
	require.NoError(b.t, err)
	server = httptest.NewServer(dashboard)
	crawl.Engine.Pause()
	outcome := make(chan error, 1)
	go func() {
		err := crawl.Engine.Run(b.t.Context(), crawl.Fill, dashboard)
		dashboard.Close()
		server.Close()
		outcome <- err
	}()
	b.open(server.URL, "")
	assert.NotContains(b.t, b.eval("location.href"), token)
	b.sees("#state", "paused")
	return server, outcome
}

func pageAtACrawlsEnd(t *testing.T, b tab) {
	shop := serveLamps(t)
	_, ended := b.watchPaused(spider.Args{"url": {shop.url}, "each": {"li"}, "field": {"name=h2"}},
		engine.Config{Frontier: disk.New(t.TempDir(), frontier.Runs{}), Changes: &engine.Changes{Key: []string{"name"}}})
	b.click("#pause")
	require.ErrorAs(t, <-ended, new(*engine.LostError))
	b.sees("#job", "lost data", "ran to its end", "The crawl lost 3 of its requests.")
	b.sees("#items b", "30")
	b.sees("#latest", "Lamp no29 "+markup)
	b.misses("#offline")
	b.looksRight()
	b.click("#tabs [href$=failures]")
	b.seesTheFailuresOf(shop)
	assert.Equal(t, 6, strings.Count(b.downloads("#tab-failures .tools button", "failed.jsonl"), `"cause"`))

	_, ended = b.watchPaused(spider.Args{"url": {shop.url + "/missing"}}, engine.Config{})
	b.click("#pause")
	require.ErrorIs(t, <-ended, engine.ErrNoPages)
	b.sees("#job", "failed", "No page succeeded")
}

func pageOfACrawlCutShort(t *testing.T, b tab) {
	args, slowly := spider.Args{"url": {serveLamps(t).url}}, engine.Config{Delay: time.Hour}
	_, ended := b.watchPaused(args, slowly)
	b.click("#pause")
	b.sees("#state", "running")
	b.click("#stop", "#yes")
	require.NoError(t, <-ended)
	b.sees("#state", "stopped")
	b.misses("#offline")

	server, _ := b.watchPaused(args, slowly)
	require.NoError(t, server.Config.Close())
	b.sees("#offline", "no word of its end")
	b.sees("#state", "unknown")
}
