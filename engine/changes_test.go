package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/internal/testkit/redistest"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

type product struct {
	Name  string `json:"name"`
	Price string `json:"price"`
	Seen  int64  `json:"seen"`
}

// A catalogue is a site's pages by path, each as words: /path is a link and name=price a product. A page that is a
// number answers with that status. The products "stop" and "lost" do that to the crawl and to themselves.
type catalogue map[string]string

func (c catalogue) with(changes catalogue) catalogue {
	next := maps.Clone(c)
	maps.Copy(next, changes)
	return next
}

type shelf struct {
	Clock *atomic.Int64 `json:"-"`
}

func (s shelf) Parse(_ context.Context, res *response, out *spider.Out[product]) error {
	for word := range strings.FieldsSeq(res.Source()) {
		if name, price, isProduct := strings.Cut(word, "="); name == "stop" {
			return spider.Stop("enough")
		} else if isProduct {
			out.Item(product{name, price, s.Clock.Add(1)})
		} else if word[0] == '/' {
			out.Request(spider.Request{URL: word, AcceptStatus: []int{http.StatusUnauthorized}}, shelf{})
		}
	}
	return nil
}

func (shelf) Fail(_ context.Context, _ *spider.Failure, out *spider.Out[product]) error {
	out.Item(product{Name: "error"})
	return nil
}

// A watched job is run again and again on a catalogue that changes.
type watched struct {
	*testing.T
	job   storedJob
	key   []string
	clock atomic.Int64
	stats engine.Stats
	err   error
}

// run returns what it has written, as "change name=price".
func (w *watched) run(site catalogue, config engine.Config, sinks ...scraper.Sink) (given []string) {
	web := &fakeWeb{handler: func(rw http.ResponseWriter, r *http.Request) {
		page, found := site[r.URL.Path]
		if status, err := strconv.Atoi(page); err == nil {
			rw.WriteHeader(status)
		} else if !found {
			http.NotFound(rw, r)
		}
		fmt.Fprint(rw, page)
	}}
	config = web.config(config)
	config.Frontier, config.Retries, config.IgnoreRobots = w.job(), engine.None, site["/robots.txt"] == ""
	config.Changes = &engine.Changes{Key: w.key, Ignore: []string{"product.seen"}}
	s := spider.New("shop", shelf{&w.clock}).StartAt("http://a.test/").Pipe(func(_ context.Context, p product) (product, error) {
		if p.Price == "lost" {
			return p, errBroken
		}
		return p, nil
	})
	eng, err := engine.New(s, config)
	require.NoError(w, err)
	w.err = eng.Run(w.Context(), append(sinks, scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		for _, item := range items {
			var row struct{ Change string }
			require.NoError(w, json.Unmarshal(item.JSON, &row))
			p := item.Value.(product)
			given = append(given, fmt.Sprintf("%s %s=%s", row.Change, p.Name, p.Price))
		}
		return nil
	}))...)
	w.stats = eng.Stats()
	slices.Sort(given)
	return given
}

// everyStore runs a test for each kind of durable job. newJob makes an empty one.
func everyStore(t *testing.T, test func(t *testing.T, newJob func() storedJob)) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) {
		t.Parallel()
		test(t, func() storedJob {
			dir := t.TempDir()
			return func() frontier.Stored { return disk.New(dir, disk.Options{}) }
		})
	})
	for _, partitions := range []int{1, 3} {
		t.Run(fmt.Sprint("redis in ", partitions), func(t *testing.T) {
			t.Parallel()
			server, jobs := redistest.Start(t), 0
			test(t, func() storedJob {
				jobs++
				options := redis.Options{Job: fmt.Sprint(jobs), Partitions: partitions}
				return func() frontier.Stored {
					f, err := redis.New(server.URL(), options)
					require.NoError(t, err)
					return f
				}
			})
		})
	}
}

func TestChangesFromNightToNight(t *testing.T) {
	details := catalogue{"/": "/l1 /l2", "/l1": "/ /a /b", "/l2": "/ /c", "/a": "a=1 /", "/b": "b=1 /", "/c": "c=1 /"}
	listings := catalogue{"/": "a=1 b=1 /2", "/2": "c=1 d=1"}
	type night struct {
		edits   catalogue
		want    string
		inDoubt int64
	}
	tests := []struct {
		name   string
		site   catalogue
		key    string
		nights []night
	}{
		{"new, changed, delisted and gone", details, "", []night{
			{nil, "", 0},
			{catalogue{"/l1": "/a /d", "/d": "d=1", "/a": "a=2", "/c": "404"}, "changed a=2, new d=1, removed b=1, removed c=1", 0},
			{nil, "", 0},
			{catalogue{"/c": "c=1"}, "new c=1", 0},
		}},
		{"a page that fails keeps its own item only", details, "name", []night{
			{catalogue{"/a": "500", "/l2": "/"}, "removed c=1", 1},
			{catalogue{"/a": "403"}, "", 1},
			{catalogue{"/a": "401"}, "", 1}, // which the callback accepts
			{catalogue{"/a": "a=lost"}, "", 1},
			{catalogue{"/a": "a=1"}, "", 0},
		}},
		{"a listing that fails may have any page", details, "", []night{
			{catalogue{"/l2": "500", "/l1": "/a", "/a": "410"}, "removed a=1", 2},
			{catalogue{"/l2": "/b /c"}, "", 0},
		}},
		{"the start page fails or is gone", details, "", []night{
			{catalogue{"/": "500"}, "", 3}, {catalogue{"/": "404"}, "", 3},
		}},
		{"an item moves to a new page that fails", listings, "name", []night{
			{catalogue{"/2": "c=1 /3", "/3": "500"}, "", 1},
			{catalogue{"/": "a=1 /2"}, "removed b=1", 1},
			{catalogue{"/3": "d=2"}, "changed d=2", 0},
		}},
		{"robots.txt rules a listing out", details, "", []night{
			{catalogue{"/robots.txt": "User-agent: *\nDisallow: /l2"}, "", 1},
			{catalogue{"/l1": "/a"}, "removed b=1", 1},
		}},
		{"a callback stops the crawl", listings, "name", []night{{catalogue{"/": "a=2 stop"}, "changed a=2", 0}, {listings, "changed a=1", 0}}},
		{"rows with no key go by their content", listings, "", []night{
			{catalogue{"/": "z=1 z=1 a=1 b=2 /2"}, "new b=2, new z=1, removed b=1", 0},
			{catalogue{"/2": "d=1"}, "removed c=1", 0},
			{catalogue{"/2": "e=1 d=1"}, "new e=1", 0},
		}},
		{"the page that had an item has the first say", catalogue{"/": "/2", "/2": "a=1"}, "name", []night{
			{catalogue{"/": "a=9 /2"}, "", 0}, {catalogue{"/2": "b=1"}, "changed a=9, new b=1", 0},
		}},
	}
	everyStore(t, func(t *testing.T, newJob func() storedJob) {
		for _, test := range tests {
			w, site := &watched{T: t, job: newJob(), key: strings.Fields(test.key)}, test.site
			first := w.run(site, engine.Config{})
			require.NoError(t, w.err, test.name)
			require.Equal(t, engine.Causes{"new": int64(len(first))}, w.stats.Changes, test.name)
			for i, night := range test.nights {
				site = site.with(night.edits)
				assert.Equal(t, night.want, strings.Join(w.run(site, engine.Config{}), ", "), "%s, night %d", test.name, i)
				assert.Equal(t, night.inDoubt, w.stats.Changes["in doubt"], "%s, night %d", test.name, i)
			}
		}
	})
}

// Whatever moves between the pages, and wherever a run is cut short, a run gives the difference of two catalogues.
func TestChangesAreTheDifferenceOfTwoCrawls(t *testing.T) {
	everyStore(t, func(t *testing.T, newJob func() storedJob) {
		random, w := rand.New(rand.NewPCG(1, 2)), &watched{T: t, job: newJob(), key: []string{"name"}}
		before := map[int]int{}
		for range 5 {
			site, now, want := catalogue{"/": "/0 /1 /2 /3", "/0": "", "/1": "", "/2": "", "/3": ""}, map[int]int{}, []string{}
			for name := range 40 {
				if price := random.IntN(3); price > 0 {
					now[name] = price
					for range 1 + random.IntN(2) {
						site[fmt.Sprint("/", random.IntN(4))] += fmt.Sprintf(" p%d=%d", name, price)
					}
				}
				switch was, is := before[name], now[name]; {
				case was == is:
				case was == 0:
					want = append(want, fmt.Sprintf("new p%d=%d", name, is))
				case is == 0:
					want = append(want, fmt.Sprintf("removed p%d=%d", name, was))
				default:
					want = append(want, fmt.Sprintf("changed p%d=%d", name, is))
				}
			}
			given := w.run(site, engine.Config{MaxPages: 1 + random.Int64N(5)})
			require.NotContains(t, strings.Join(given, " "), "removed")
			given = append(given, w.run(site, engine.Config{MaxItems: int64(len(want) - 2)})...)
			require.Equal(t, engine.ItemLimit, w.stats.Reason)
			assert.ElementsMatch(t, want, append(given, w.run(site, engine.Config{})...))
			require.Equal(t, engine.Finished, w.stats.Reason)
			before = now
		}
	})
}

func TestARetryClearsTheDoubt(t *testing.T) {
	onDiskAndInRedis(t, func(t *testing.T, job storedJob) {
		w, site := &watched{T: t, job: job}, catalogue{"/": "/l", "/l": "/a /b", "/a": "a=1", "/b": "b=1"}
		w.run(site, engine.Config{})
		assert.Empty(t, w.run(site.with(catalogue{"/l": "500"}), engine.Config{}))
		job.retry(t)
		assert.Equal(t, []string{"removed b=1"}, w.run(site.with(catalogue{"/l": "/a"}), engine.Config{}))
		assert.Equal(t, engine.Causes{"removed": 1, "unchanged": 1}, w.stats.Changes)
	})
}

func TestChangesAndTheSinks(t *testing.T) {
	dir := t.TempDir()
	job := func() frontier.Stored { return disk.New(dir, disk.Options{Abandon: true}) }
	w, site := &watched{T: t, job: job, key: []string{"name"}}, catalogue{"/": "a=1 b=1 /2", "/2": "c=1"}
	assert.Len(t, w.run(site, engine.Config{MaxPages: 1}, scraper.SinkFunc(func(context.Context, []scraper.Item) error {
		return &scraper.RejectedError{Causes: map[int]error{0: errBroken}}
	})), 2)
	meter := fill.New(fill.Options{MinItems: 3})
	assert.Equal(t, []string{"new a=1", "new c=1"}, w.run(site, engine.Config{}, meter), "a rejected item comes again")
	require.NoError(t, w.err)
	assert.Equal(t, int64(3), meter.Rates()[0].Items, "a monitor sees the unchanged items too")
}

func TestChangesThatCannotBeRightAreRefused(t *testing.T) {
	s := scripted(walk, "http://a.test/1")
	_, err := engine.New(s, engine.Config{Changes: &engine.Changes{}})
	require.ErrorContains(t, err, "needs a job that is kept")

	byName, byURL := &engine.Changes{Key: []string{"name"}}, &engine.Changes{}
	for want, runs := range map[string][2]*engine.Changes{
		"began without --changes": {nil, byURL}, "began with --changes": {byURL, nil}, "the same --key": {byURL, byName},
	} {
		dir, errs := t.TempDir(), []error{}
		for _, changes := range runs {
			config := engine.Config{Frontier: disk.New(dir, disk.Options{}), Changes: changes, MaxPages: 1}
			errs = append(errs, crawl(t, s, (&fakeWeb{handler: tree(3)}).config(config)).err)
		}
		require.ErrorContains(t, errors.Join(errs...), want)
	}
}

// BenchmarkChanges is a job's second run on disk, in which no item differs.
func BenchmarkChanges(b *testing.B) {
	const perPage = 200
	web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) {
		for i := range perPage {
			fmt.Fprintf(w, "%s-%d=1 ", r.URL.Path[1:], i)
		}
	}}
	dir, s := b.TempDir(), spider.New("shop", shelf{new(atomic.Int64)}).StartAt(urls("http://a.test", 1+b.N/perPage)...)
	for range 2 {
		b.ResetTimer()
		eng, err := engine.New(s, web.config(engine.Config{
			Frontier: disk.New(dir, disk.Options{}), Changes: &engine.Changes{Key: []string{"name"}, Ignore: []string{"seen"}},
		}))
		require.NoError(b, err)
		require.NoError(b, eng.Run(b.Context()))
	}
}
