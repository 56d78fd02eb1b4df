package service_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/spider"
)

const (
	queued   = service.Queued
	running  = service.Running
	paused   = service.Paused
	finished = service.Finished
	stopped  = service.Stopped
)

func TestAPausedJobGivesUpItsTurnAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	config := configIn("")
	config.MaxRunning = 1
	c, first, second, third := serve(t, config), serveChain(t, 5, 2), serveChain(t, 3, 1), serveChain(t, 3, -1)
	a, b, last := c.crawl(first.url), c.crawl(second.url), c.crawl(third.url)
	assert.Equal(t, []service.State{running, queued, queued}, c.states())
	c.call(http.StatusConflict, http.MethodDelete, "/api/jobs/"+a, "")
	page := decode[[]service.Summary](t, c.get("/api/jobs?state=queued&offset=1&limit=1"))
	require.Len(t, page, 1)
	assert.Equal(t, b, page[0].ID)

	c.awaitItems(a, 2)
	assert.Equal(t, paused, c.steer(a, "pause").State)
	c.awaitItems(b, 1)
	assert.Equal(t, queued, c.steer(a, "resume").State)
	assert.Equal(t, []service.State{queued, running, queued}, c.states())

	second.release()
	c.await(b)
	assert.Equal(t, []service.State{running, finished, queued}, c.states())
	assert.Equal(t, stopped, c.steer(last, "stop").State)
	first.release()
	assert.Equal(t, []int{0, 1, 2, 3, 4}, c.pages(a, "?follow"))
	assert.Empty(t, c.pages(last, "?follow"))
}

func TestJobsShareAHostsLimit(t *testing.T) {
	t.Parallel()
	var inFlight, overlaps atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if inFlight.Add(1) > 1 {
			overlaps.Add(1)
		}
		time.Sleep(2 * time.Millisecond) // a slow site
		inFlight.Add(-1)
		fmt.Fprintf(w, `<html><a href="%sa"></a><a href="%[1]sb"></a>`, r.URL.Path)
	}))
	defer site.Close()
	config := configIn("")
	config.Engine.PerHost = 1
	c := serve(t, config)
	for _, id := range []string{c.crawl(site.URL, `"max_pages": 20`), c.crawl(site.URL, `"max_pages": 20`)} {
		assert.EqualValues(t, 20, c.await(id).Items)
	}
	assert.Zero(t, overlaps.Load())
}

func TestAPausedJobHoldsNoSlotOfAHost(t *testing.T) {
	t.Parallel()
	config := configIn("")
	config.Engine.PerHost = 1
	c, site := serve(t, config), serveChain(t, 5, 2)
	first := c.crawl(site.url)
	c.awaitItems(first, 2)
	c.steer(first, "pause")
	site.release()
	assert.EqualValues(t, 5, c.await(c.crawl(site.url)).Items)
	job := c.job(first)
	assert.Equal(t, paused, job.State)
	assert.LessOrEqual(t, job.Items, int64(3))
}

func TestJobsOutliveTheirServer(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "jobs")
	config := configIn(dir)
	config.MaxRunning, config.Engine.Delay = 1, time.Hour // each job gets one page
	config.Engine.IgnoreRobots = true
	c := serve(t, config)
	var ids []string
	for _, verb := range []string{"stop", "pause", "resume"} {
		id := c.crawl(serveChain(t, 3, -1).url)
		c.awaitItems(id, 1)
		c.steer(id, verb)
		ids = append(ids, id)
	}
	held := serveChain(t, 3, 1)
	ids = append(ids, c.crawl(held.url), c.crawl(serveChain(t, 3, -1).url))
	require.Equal(t, []service.State{stopped, paused, running, queued, queued}, c.states())

	_, err := service.New(config)
	require.ErrorContains(t, err, "another server is using it")
	require.NoError(t, c.service.Close())

	// A crash leaves lines that were never committed, a job that was never stored, and an ended job's requests.
	inner := filepath.Join(dir, "trawl-service-v1")
	for _, name := range []string{"items.jsonl", "items.index", "failures.jsonl"} {
		file, err := os.OpenFile(filepath.Join(inner, ids[1], name), os.O_WRONLY|os.O_APPEND, 0)
		require.NoError(t, err)
		file.WriteString(`{"url": "/7"}` + "\n" + `{"ur`)
		require.NoError(t, file.Close())
	}
	require.NoError(t, os.Mkdir(filepath.Join(inner, "half"), 0o700))
	require.NoError(t, os.Mkdir(filepath.Join(inner, ids[0], "frontier"), 0o700))

	config.Engine.Delay = 0
	c = serve(t, config)
	assert.Equal(t, []int{0, 1, 2}, c.pages(ids[2], "?follow"))
	c.awaitItems(ids[3], 1)
	assert.Equal(t, []service.State{stopped, paused, finished, running, queued}, c.states())
	assert.Equal(t, []int{0}, c.pages(ids[0], ""))
	assert.NoDirExists(t, filepath.Join(inner, ids[0], "frontier"))
	assert.Equal(t, []int{0}, c.pages(ids[1], ""))
	held.release()
	c.steer(ids[1], "resume")
	assert.Equal(t, []int{0, 1, 2}, c.pages(ids[1], "?follow"))
	assert.Equal(t, "status 404", decode[service.Failure](t, c.get("/api/jobs/"+ids[1]+"/failed")).Cause)

	c.await(ids[4])
	c.call(http.StatusNoContent, http.MethodDelete, "/api/jobs/"+ids[0], "")
	assert.NoDirExists(t, filepath.Join(inner, ids[0]))
	assert.NoDirExists(t, filepath.Join(inner, "half"))
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))
}

// A lateCrash is a frontier that copies the service's folder as it is between a job's last commit and its last record.
type lateCrash struct {
	frontier.Stored
	from, to string
}

func (l lateCrash) Close() error {
	err := l.Stored.Close()
	if os.CopyFS(l.to, os.DirFS(l.from)) == nil {
		return err
	}
	// The job's record was just being replaced, which happens only every few seconds.
	return cmp.Or(err, os.RemoveAll(l.to), os.CopyFS(l.to, os.DirFS(l.from)))
}

func TestAJobThatIsStoppedAfterACrashDeliversItsItems(t *testing.T) {
	t.Parallel()
	site, live, crashed := serveChain(t, 9, 3), t.TempDir(), t.TempDir()
	serveIn := func(dir string) *client {
		config := configIn(filepath.Join(dir, "jobs"))
		config.Outputs = map[string]service.Output{"file": func(service.OutputJob) (scraper.Sink, error) {
			return feed.New(filepath.Join(dir, "items.json"), feed.Options{})
		}}
		return serve(t, config)
	}
	c := serveIn(live)
	id := c.crawl(site.url, `"output": "file"`)
	c.awaitItems(id, 3)
	c.steer(id, "pause")
	require.NoError(t, os.CopyFS(crashed, os.DirFS(live)))
	site.release()

	job := serveIn(crashed).steer(id, "stop")
	assert.Equal(t, []any{service.Stopped, int64(3), ""}, []any{job.State, job.Items, job.Error})
	text, err := os.ReadFile(filepath.Join(crashed, "items.json"))
	require.NoError(t, err)
	assert.Len(t, decode[[]any](t, string(text)), 3)
}

func TestAJobEndsAlikeAfterACrashJustBeforeItsEnd(t *testing.T) {
	t.Parallel()
	chain := serveChain(t, 3, -1)
	for name, order := range map[string][]string{
		"finished": {chain.url}, "limited": {chain.url, `"max_items": 2`}, "failed": {chain.url + "/missing"},
	} {
		config, copied := configIn(t.TempDir()), t.TempDir()
		config.Frontier = func(dir string, runs frontier.Runs) frontier.Stored {
			return lateCrash{disk.New(dir, runs), config.Dir, copied}
		}
		c := serve(t, config)
		id := c.crawl(order[0], order[1:]...)
		want, items := c.await(id), c.get("/api/jobs/"+id+"/items")

		c = serve(t, configIn(copied))
		got := c.await(id)
		assert.Equal(t, want.State, got.State, name)
		assert.Equal(t, want.Stats.Reason, got.Stats.Reason, name)
		assert.Equal(t, want.Counts, got.Counts, name)
		assert.Equal(t, items, c.get("/api/jobs/"+id+"/items"), name)
	}
}

func TestAShutdownDoesNotEndAJobThatHasLostPages(t *testing.T) {
	t.Parallel()
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/locked" {
			w.WriteHeader(http.StatusForbidden)
		}
		n, _ := strconv.Atoi(r.URL.Path[1:])
		fmt.Fprintf(w, `<html><a href="/locked?%d"></a><a href="/%d"></a>`, n, n+1)
	}))
	t.Cleanup(endless.Close)
	config := configIn(t.TempDir())
	c := serve(t, config)
	id := c.crawl(endless.URL)
	c.get("/api/jobs/" + id + "/failed?follow&limit=3")
	c.steer(id, "pause")
	require.NoError(t, c.service.Close())

	job := serve(t, config).job(id)
	assert.Positive(t, job.Stats.LostRequests())
	assert.Equal(t, paused, job.State)
	assert.Empty(t, job.Error)
}

func TestAJobThatCouldNotGoOnCanBeResumed(t *testing.T) {
	t.Parallel()
	config := configIn(t.TempDir())
	config.Engine.Delay, config.Engine.IgnoreRobots = time.Hour, true
	c := serve(t, config)
	id := c.crawl(serveChain(t, 3, -1).url)
	c.awaitItems(id, 1)
	require.NoError(t, c.service.Close())

	config.Spiders = []spider.Recipe{echo()}
	c = serve(t, config)
	job := c.await(id)
	assert.Equal(t, service.Failed, job.State)
	assert.Contains(t, job.Error, `no longer takes the job: there is no spider "site"`)
	require.NoError(t, c.service.Close())

	c = serve(t, configIn(config.Dir))
	c.steer(id, "resume")
	assert.Equal(t, []int{0, 1, 2}, c.pages(id, "?follow"))
	assert.Empty(t, c.job(id).Error)
}

// BenchmarkFinishedJob reports the memory that stays in use for each job that has ended.
func BenchmarkFinishedJob(b *testing.B) {
	s, err := service.New(configIn(""))
	require.NoError(b, err)
	defer s.Close()
	call := func(method, path, body string) *httptest.ResponseRecorder {
		req, res := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+token)
		s.ServeHTTP(res, req)
		require.Less(b, res.Code, 300)
		return res
	}
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	order := `{"spider": "echo", "args": {"word": "` + strings.Repeat("a", 10_000) + `"}}`
	before := heap()
	for b.Loop() {
		made := call(http.MethodPost, "/api/jobs", order)
		call(http.MethodGet, "/api/"+made.Header().Get("Location")+"/items?follow", "")
	}
	b.ReportMetric((heap()-before)/float64(b.N), "kept-B/job")
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	write := func(c *service.Config, name string) {
		path := filepath.Join(c.Dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	}
	for want, spoil := range map[string]func(*service.Config){
		"the token must be":     func(c *service.Config) { c.Token = "" },
		"no spider":             func(c *service.Config) { c.Spiders = nil },
		"two spiders are named": func(c *service.Config) { c.Spiders = append(c.Spiders, echo()) },
		"pass disk.New":         func(c *service.Config) { c.Frontier = nil },
		"cannot allow":          func(c *service.Config) { c.Engine.HTTP.Allow = []string{"*"} },
		"it has format 2":       func(c *service.Config) { write(c, "trawl-service-v2/lock") },
		"job.json is damaged":   func(c *service.Config) { write(c, "trawl-service-v1/abc/job.json") },
		"not a directory":       func(c *service.Config) { write(c, "file"); c.Dir = filepath.Join(c.Dir, "file") },
	} {
		config := configIn(t.TempDir())
		spoil(&config)
		_, err := service.New(config)
		assert.ErrorContains(t, err, want)
	}
}
