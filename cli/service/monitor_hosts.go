package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

const (
	maxHosts   = 20
	notedHosts = 1000
)

// A host is a crawl's own downloads from one host, and the pace that all crawls keep there.
type host struct {
	Name     string  `json:"name"`
	Requests int64   `json:"requests"`
	Errors   int64   `json:"errors"`
	Latency  float64 `json:"latency"` // in seconds, as the next three
	Gap      float64 `json:"gap"`
	Rest     float64 `json:"rest"`
	Outage   float64 `json:"outage"` // how long its circuit breaker has been open
	Slots    int     `json:"slots"`
	GivenUp  bool    `json:"given_up"`
}

// traffic counts one job's downloads by host. The throttle's counts are those of all jobs together.
type traffic struct {
	mu    sync.Mutex
	hosts map[string]host
}

func newTraffic(earlier []host) *traffic {
	t := &traffic{hosts: map[string]host{}}
	for _, h := range earlier {
		t.hosts[h.Name] = host{Name: h.Name, Requests: h.Requests, Errors: h.Errors, Latency: h.Latency}
	}
	return t
}

func (t *traffic) middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		began := time.Now()
		res, err := next(ctx, req)
		if ctx.Err() == nil {
			t.count(weburl.Host(req.URL), time.Since(began), isHostError(res, err))
		}
		return res, err
	}
}

// isHostError reports whether a download has failed or was refused. A missing page is an answer like any other.
func isHostError(res *spider.Response, err error) bool {
	if err != nil {
		return !errors.As(err, new(*spider.SkipError))
	}
	return res.Status >= http.StatusInternalServerError || res.Status == http.StatusTooManyRequests
}

func (t *traffic) count(name string, took time.Duration, failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, known := t.hosts[name]
	if !known {
		if len(t.hosts) == notedHosts {
			return
		}
		h.Name = strings.Clone(name)
	}
	if h.Requests++; failed {
		h.Errors++
	} else {
		h.Latency += (took.Seconds() - h.Latency) / float64(h.Requests-h.Errors) // the mean
	}
	t.hosts[h.Name] = h
}

// hostsOf returns a crawl's hosts: those that are down, and then the busiest. Without traffic of its own, all of the
// engine's counts are the crawl's.
func hostsOf(eng *engine.Engine[any], own *traffic) []host {
	hosts := map[string]host{}
	if own != nil {
		own.mu.Lock()
		maps.Copy(hosts, own.hosts)
		own.mu.Unlock()
	}
	outages := eng.Stats().Outages
	for _, status := range eng.Hosts(notedHosts) {
		h, asked := hosts[status.Host]
		if own == nil {
			h = host{Name: status.Host, Requests: status.Requests, Errors: status.Errors, Latency: status.Latency.Seconds()}
		} else if !asked {
			continue
		}
		h.Slots, h.Gap, h.Rest = status.Pace.Slots, status.Pace.Gap.Seconds(), status.Pace.Rest.Seconds()
		h.Outage, h.GivenUp = outages[h.Name].Seconds(), status.GivenUp
		hosts[h.Name] = h
	}
	sorted := slices.SortedFunc(maps.Values(hosts), func(a, b host) int {
		return cmp.Or(cmp.Compare(b.Outage, a.Outage), cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Name, b.Name))
	})
	return sorted[:min(len(sorted), maxHosts)]
}
