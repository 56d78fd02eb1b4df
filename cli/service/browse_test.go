package service_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/feed/xlsx"
	"github.com/trawl/trawl/spider"
)

type word struct {
	N    int    `json:"n"`
	Text string `json:"text"`
}

type wordPage struct{}

func (wordPage) Parse(context.Context, *spider.Response, *spider.Out[word]) error { return nil }

// words gives an item for each of its words, and counts them.
func words() spider.Recipe {
	return spider.WithArgs("words", func(args echoArgs) (*spider.Spider[word], error) {
		return spider.New("words", wordPage{}).StartWith(func(ctx context.Context, out *spider.Out[word]) error {
			for i, text := range args.Words {
				spider.Count(ctx, "a \"word\"\t")
				out.Item(word{i, text})
			}
			return nil
		}), nil
	})
}

// total returns an answer's count of matches, and its body.
func (c *client) total(path string) string {
	res := c.open(http.MethodGet, path, "")
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(c.t, err)
	return res.Header.Get("X-Total-Count") + ": " + string(body)
}

func TestItemsAreSearchedAndDownloaded(t *testing.T) {
	t.Parallel()
	config := configIn("")
	config.Spiders, config.Formats = []spider.Recipe{words()}, []feed.Format{xlsx.Format{}}
	c := serve(t, config)
	id := c.await(c.post(`{"name": "../my \"list\"", "args": {"word": ["Green TEA", "=1+1", "tea, \"black\"", "Süß tea"]}}`)).ID
	items := "/api/jobs/" + id + "/items?"
	for query, want := range map[string]string{
		"limit=1":                            `4: {"n":0,"text":"Green TEA"}` + "\n",
		"q=tea&offset=1&limit=1":             `3: {"n":2,"text":"tea, \"black\""}` + "\n",
		"q=tea+S%C3%9C":                      `1: {"n":3,"text":"Süß tea"}` + "\n",
		"q=text":                             "0: ",
		"q=tea&offset=3":                     "3: ",
		"format=csv&offset=1&limit=2":        "4: n,text\n1,'=1+1\n2,\"tea, \"\"black\"\"\"\n",
		"format=tsv&q=%22black%22+2&limit=0": "1: ",
	} {
		assert.Equal(t, want, strings.NewReplacer("\r", "", "\ufeff", "").Replace(c.total(items+query)), query)
	}
	assert.JSONEq(t, "[]", c.get(items+"format=json&offset=9"))
	unpacked, err := gzip.NewReader(strings.NewReader(c.get(items + "format=jsonl.gz")))
	require.NoError(t, err)
	text, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	assert.Equal(t, c.get(items), string(text))

	res := c.open(http.MethodGet, items+"format=xlsx", "")
	defer res.Body.Close()
	assert.Regexp(t, `^attachment; filename="?[^/"]*my[^/"]*-items\.xlsx"?$`, res.Header.Get("Content-Disposition"))
	book, err := excelize.OpenReader(res.Body)
	require.NoError(t, err)
	rows, err := book.GetRows(book.GetSheetName(0))
	require.NoError(t, err)
	assert.Equal(t, []string{"3", "Süß tea"}, rows[4])

	for _, query := range []string{"format=parquet", "format=xlsx.gz", "format=x.csv", "format=csv&follow", "q=a&follow"} {
		c.call(http.StatusBadRequest, http.MethodGet, items+query, "")
	}
	long := c.await(c.post(fmt.Sprintf(`{"args": {"word": %q}}`, strings.Repeat("x", 40_000)))).ID
	assert.Contains(t, c.call(http.StatusUnprocessableEntity, http.MethodGet, "/api/jobs/"+long+"/items?format=xlsx", ""), "item 1")

	c.call(http.StatusNoContent, http.MethodDelete, "/api/jobs/"+long, "")
	assert.Contains(t, c.get("/metrics"), "trawl_spider_count_total{spider=\"words\",name=\"a \\\"word\\\"\t\"} 5\n")
}

func TestJobsAreToldApartAndRunAgain(t *testing.T) {
	t.Parallel()
	c := serve(t, configIn(""))
	first := c.await(c.post(`{"spider": "echo", "name": "Night Shop", "args": {"word": ["tea", "salt"]}, "max_items": 5}`))
	c.post(`{"spider": "echo", "args": {"word": "rice"}}`)
	again := decode[service.Job](t, c.call(http.StatusCreated, http.MethodPost, "/api/jobs/"+first.ID+"/again", ""))
	assert.Equal(t, []any{"Night Shop", "word=tea word=salt", first.Limits}, []any{again.Name, again.Brief, again.Limits})
	assert.Regexp(t, `^2: \[\{"id":"`+first.ID+`"[^{]*\]\n$`, c.total("/api/jobs?q=shop+SALT&offset=1"))
	assert.Regexp(t, `^3: \[\{"id":"`+again.ID+`"[^{]*\]\n$`, c.total("/api/jobs?limit=1"))

	secret := c.await(c.post(`{"spider": "echo", "args": {"word": "http://ann:pw@127.0.0.1/"}}`))
	assert.NotContains(t, c.get("/api/jobs"), "pw@")
	c.call(http.StatusConflict, http.MethodPost, "/api/jobs/"+secret.ID+"/again", "")
}

func TestARetryGetsTheLostPagesOnce(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/1" && !mended.Load():
			w.WriteHeader(http.StatusInternalServerError)
		case len(r.URL.Path) > 2:
			http.NotFound(w, r)
		default:
			io.WriteString(w, `<html><a href="/1"></a><a href="/2"></a><a href="/gone"></a>`)
		}
	}))
	defer site.Close()
	config := configIn(t.TempDir())
	config.Engine.Retries = engine.None
	c := serve(t, config)
	job := c.await(c.crawl(site.URL + "/0"))
	assert.Equal(t, []any{true, int64(1), int64(2)}, []any{job.Retryable, job.Lost, job.Failures})
	lost := decode[service.Failure](t, c.get("/api/jobs/"+job.ID+"/failed?q=status+500+/1"))
	assert.Equal(t, []string{site.URL + "/1", site.URL + "/0"}, []string{lost.URL, lost.Referer})

	require.NoError(t, c.service.Close())
	mended.Store(true)
	c = serve(t, config)
	c.steer(job.ID, "retry")
	job = c.await(job.ID)
	assert.Equal(t, []int{0, 1, 2}, c.pages(job.ID, ""))
	assert.Equal(t, "status 404", decode[service.Failure](t, c.get("/api/jobs/"+job.ID+"/failed")).Cause)
	assert.Equal(t, []any{service.Finished, "", 0}, []any{job.State, job.Error, len(job.Warnings)})
	assert.Contains(t, c.get("/metrics"), `trawl_failures_total{spider="site"} 3`)
	c.call(http.StatusConflict, http.MethodPost, "/api/jobs/"+job.ID+"/retry", "")
}

// A pickySink rejects the items that have a text.
type pickySink string

func (s pickySink) Write(_ context.Context, items []scraper.Item) error {
	for i, item := range items {
		if bytes.Contains(item.JSON, []byte(s)) {
			return &scraper.RejectedError{Causes: map[int]error{i: io.ErrShortWrite}}
		}
	}
	return nil
}

func TestAnItemThatTheOutputRejectsStaysInTheJob(t *testing.T) {
	t.Parallel()
	config, site := configIn(t.TempDir()), serveChain(t, 5, 3)
	config.Outputs = map[string]service.Output{
		"picky": func(service.OutputJob) (scraper.Sink, error) { return pickySink(`/1"`), nil },
	}
	c := serve(t, config)
	id := c.crawl(site.url, `"output": "picky"`, `"per_host": 2`, `"delay": "1ms"`)
	c.awaitItems(id, 3)
	c.steer(id, "pause")
	site.release()
	require.NoError(t, c.service.Close())
	c = serve(t, config)
	c.steer(id, "resume")
	assert.Equal(t, "lost_items", c.await(id).Warnings[0].Kind)
	assert.Equal(t, []int{0, 1, 2, 3, 4}, c.pages(id, ""))
}

func TestScrapesAndJobsShareAHostsLimits(t *testing.T) {
	t.Parallel()
	var busy, most atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		most.Store(max(most.Load(), busy.Add(1)))
		time.Sleep(2 * time.Millisecond)
		busy.Add(-1)
		io.WriteString(w, `<html><a href="/1"></a><a href="/2"></a><a href="/3"></a><a href="/4"></a>`)
	}))
	defer site.Close()
	config := configIn("")
	config.Engine.PerHost = 1
	c := serve(t, config)
	id, done := c.crawl(site.URL), make(chan string)
	for range 8 {
		go func() { done <- c.scrape(http.StatusOK, site.URL) }()
	}
	for range 8 {
		<-done
	}
	c.await(id)
	assert.EqualValues(t, 1, most.Load())
}
