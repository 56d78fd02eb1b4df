package render_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

func bodies(responses []*spider.Response) (texts []string) {
	for _, res := range responses {
		texts = append(texts, string(res.Body))
	}
	return texts
}

func TestAScriptsValueAndThePagesJSONReachTheCallback(t *testing.T) {
	t.Parallel()
	second := make(chan struct{})
	s := serve(t, routes{
		"/": page + `<script>var shop = {id: 7}; get("/api/1"); get("/api/2").then(() => get("/go"));
			get("/api/text"); get("/api/missing"); get("/other")</script>`,
		"/api/1": func(w http.ResponseWriter, _ *http.Request) { <-second; w.Write([]byte(`{"n":1}`)) },
		"/go":    func(http.ResponseWriter, *http.Request) { close(second) },
		"/api/2": `{"n":2}`, "/api/text": "plain", "/other": `{"n":3}`,
	})
	browse(t, engine.Config{}, func(_ context.Context, get getter) {
		res, err := get(s.url, spider.Render{Capture: "^/api/", Steps: []spider.Step{
			{Script: "const next = ++shop.id; next", Times: 2}, {Script: "Promise.resolve(shop)"}, {Script: "void 0"},
		}})
		require.NoError(t, err)
		assert.Equal(t, []string{`{"n":1}`, `{"n":2}`}, bodies(res.Captured), "in the order asked, not answered")
		assert.Equal(t, []string{"8", "9", `{"id":9}`, "null"}, bodies(res.Values))
		assert.Equal(t, "2 9", res.Captured[1].Text("n")+" "+res.Values[2].Text("id"))
	})
}

func TestAStepThatCannotBeDoneFailsThePage(t *testing.T) {
	t.Parallel()
	s := serve(t, routes{"/": page + `<select><option>a</select><input type=date>`})
	browse(t, engine.Config{}, func(_ context.Context, get getter) {
		for step, cause := range map[spider.Step]string{
			{Script: "missing()"}: "bad step", {Press: "Entre"}: "bad step", {Value: "tea"}: "bad step",
			{Choose: "select", Value: "secret"}: "render timeout", {Fill: "input", Value: "secret"}: "render timeout",
		} {
			how := spider.Render{Steps: []spider.Step{step}}
			if cause == "render timeout" {
				how.Timeout = 500 * time.Millisecond
			}
			_, err := get(s.url, how)
			requireCause(t, cause, err)
			assert.NotContains(t, err.Error(), "secret")
		}
	})
}
