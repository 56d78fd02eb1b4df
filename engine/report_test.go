package engine_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/engine"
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
