package service

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"github.com/trawl/trawl/engine"
)

// maxCounters bounds the series of a spider whose counters' names come from its arguments or its pages.
const maxCounters = 100

// totals are the sums of jobs' counts, by spider.
type totals map[string]*total

type total struct {
	Counts
	own engine.Causes
}

func (t totals) add(spider string, c Counts, own engine.Causes) {
	if t[spider] == nil {
		t[spider] = &total{own: engine.Causes{}}
	}
	sum := t[spider]
	sum.Pages, sum.Items, sum.Failures = sum.Pages+c.Pages, sum.Items+c.Items, sum.Failures+c.Failures
	sum.Pending, sum.Bytes = sum.Pending+c.Pending, sum.Bytes+c.Bytes
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if _, known := sum.own[name]; known || len(sum.own) < maxCounters {
			sum.own[name] += own[name]
		}
	}
}

func (t totals) addJob(j *job) {
	job, own := j.summary(), j.counted
	if j.record != nil {
		own = j.record.Job.Stats.Counts
	}
	if job.State.isEnd() {
		job.Pending = 0
	}
	t.add(job.Spider, job.Counts, own)
}

// getMetrics labels by spider and not by job, so that the number of series does not grow.
func (s *Service) getMetrics(w http.ResponseWriter, _ *http.Request) error {
	jobs, sums := map[State]int64{}, totals{}
	err := s.locked(func() error {
		for _, recipe := range s.config.Spiders {
			sums.add(recipe.Name(), Counts{}, nil)
		}
		for spider, sum := range s.carried {
			sums.add(spider, sum.Counts, sum.own)
		}
		for _, j := range s.jobs {
			jobs[j.state()]++
			sums.addJob(j)
		}
		return nil
	})
	if err != nil {
		return err
	}

	var out bytes.Buffer
	begin := func(name, kind, help string) {
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	}
	begin("trawl_jobs", "gauge", "Jobs in each state.")
	for _, state := range states() {
		fmt.Fprintf(&out, "trawl_jobs{state=%q} %d\n", state, jobs[state])
	}
	spiders := slices.Sorted(maps.Keys(sums))
	family := func(name, kind, help string, value func(*total) int64) {
		begin(name, kind, help)
		for _, spider := range spiders {
			fmt.Fprintf(&out, "%s{spider=%s} %d\n", name, label(spider), value(sums[spider]))
		}
	}
	family("trawl_pages_total", "counter", "Pages parsed.", func(t *total) int64 { return t.Pages })
	family("trawl_items_total", "counter", "Items committed.", func(t *total) int64 { return t.Items })
	family("trawl_failures_total", "counter", "Requests failed.", func(t *total) int64 { return t.Failures })
	family("trawl_bytes_total", "counter", "Bytes of bodies.", func(t *total) int64 { return t.Bytes })
	family("trawl_pending_requests", "gauge", "Requests that wait.", func(t *total) int64 { return t.Pending })
	begin("trawl_spider_count_total", "counter", "A spider's own counters.")
	for _, spider := range spiders {
		own := sums[spider].own
		for _, name := range slices.Sorted(maps.Keys(own)) {
			fmt.Fprintf(&out, "trawl_spider_count_total{spider=%s,name=%s} %d\n", label(spider), label(name), own[name])
		}
	}
	metrics.WriteProcessMetrics(&out)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Write(out.Bytes())
	return nil
}

// label quotes a value for Prometheus, which knows fewer escapes than Go.
func label(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}
