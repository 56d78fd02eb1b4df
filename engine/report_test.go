package engine_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

func TestAStartThatRedirectsAwayFromItsHeadersIsWarnedOf(t *testing.T) {
	for header, warnings := range map[string]int{"X-Api-Key": 1, "Accept-Language": 0} {
		web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Host == "shop.test" {
				http.Redirect(w, r, "http://www.shop.test"+r.URL.Path, http.StatusFound)
			}
		}}
		var log strings.Builder
		config := engine.Config{Header: http.Header{header: {"secret"}}, Logger: slog.New(slog.NewTextHandler(&log, nil))}
		got := crawl(t, scripted(walk, urls("http://shop.test", 3)...), web.config(config))
		assert.EqualValues(t, 3, got.Parsed)
		assert.Equal(t, warnings, strings.Count(log.String(), "from=http://shop.test to=http://www.shop.test"), header)
		assert.NotContains(t, log.String(), "secret")
	}
}

func TestWhatAPageFetchesIsNotAPage(t *testing.T) {
	fetch := func(ctx context.Context) error {
		_, err := spider.Fetch(ctx, spider.Request{URL: "http://a.test/more"})
		return err
	}
	s := scripted(func(ctx context.Context, _ *response, _ *out) error { return fetch(ctx) }, urls("http://a.test", 3)...)
	got := crawl(t, s.OnOpen(fetch), new(fakeWeb).config(engine.Config{}))
	assert.EqualValues(t, 4, got.Pages())
	assert.EqualValues(t, 3, got.ForPages)
}

func TestSecretsInAQueryStayOutOfLogsStatsAndErrors(t *testing.T) {
	for _, name := range []string{"api_key", "apiKey", "key", "access_token", "token", "password", "X-Amz-Signature"} {
		var log strings.Builder
		logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		web := &fakeWeb{handler: http.NotFound}
		s := scripted(walk, "http://a.test/1?page_token=2&"+name+"=hush:hush")
		got := crawl(t, s, web.config(engine.Config{Logger: logger}))
		require.ErrorAs(t, got.err, new(*spider.StatusError))
		want := "http://a.test/1?page_token=2&" + name + "=(hidden): status 404 Not Found"
		assert.Equal(t, want, got.Examples["status 404"])
		assert.Contains(t, log.String(), "(hidden)")
		assert.NotContains(t, log.String()+got.err.Error(), "hush")
	}
}

// fullSink fails to write and to close.
type fullSink struct{}

func (fullSink) Open(context.Context, scraper.Job) error     { return nil }
func (fullSink) Write(context.Context, []scraper.Item) error { return errBroken }
func (fullSink) Close(context.Context, scraper.Ending) error { return errBroken }

func TestASinksErrorIsToldOnce(t *testing.T) {
	eng := newEngine(t, scripted(walk, "http://a.test/1"), new(fakeWeb).config(engine.Config{}))
	assert.EqualError(t, eng.Run(t.Context(), fullSink{}), errBroken.Error())
}
