package service

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/VictoriaMetrics/metrics"
)

// getMetrics labels by spider and not by job, so that the number of series does not grow.
func (s *Service) getMetrics(w http.ResponseWriter, _ *http.Request) error {
	jobs, totals, pending := map[State]int64{}, map[string]Counts{}, map[string]int64{}
	err := s.locked(func() error {
		for _, recipe := range s.config.Spiders {
			totals[recipe.Name()] = Counts{}
		}
		maps.Copy(totals, s.deleted)
		for _, j := range s.jobs {
			job := j.summary()
			jobs[job.State]++
			totals[job.Spider] = totals[job.Spider].plus(job.Counts)
			if !job.State.isEnd() {
				pending[job.Spider] += job.Pending
			}
		}
		return nil
	})
	if err != nil {
		return err
	}

	var out bytes.Buffer
	out.WriteString("# HELP trawl_jobs Jobs in each state.\n# TYPE trawl_jobs gauge\n")
	for _, state := range states() {
		fmt.Fprintf(&out, "trawl_jobs{state=%q} %d\n", state, jobs[state])
	}
	family := func(name, kind, help string, value func(spider string) int64) {
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
		for _, spider := range slices.Sorted(maps.Keys(totals)) {
			fmt.Fprintf(&out, "%s{spider=%q} %d\n", name, spider, value(spider))
		}
	}
	family("trawl_pages_total", "counter", "Pages parsed.", func(s string) int64 { return totals[s].Pages })
	family("trawl_items_total", "counter", "Items committed.", func(s string) int64 { return totals[s].Items })
	family("trawl_failures_total", "counter", "Requests failed.", func(s string) int64 { return totals[s].Failures })
	family("trawl_bytes_total", "counter", "Bytes of bodies.", func(s string) int64 { return totals[s].Bytes })
	family("trawl_pending_requests", "gauge", "Requests that wait.", func(s string) int64 { return pending[s] })
	metrics.WriteProcessMetrics(&out)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	w.Write(out.Bytes())
	return nil
}
