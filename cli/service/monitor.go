package service

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	row "github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

// How much a report holds.
const (
	sampleEvery = time.Second
	maxSamples  = 240
	maxHosts    = 20
	notedHosts  = 1000
	maxLatest   = 8
	maxCells    = 12
	maxText     = 300
)

// A report is what the dashboard shows of a crawl beside its stats.
type report struct {
	History []sample    `json:"history"`
	Hosts   []host      `json:"hosts"`
	Fill    []fill.Rate `json:"fill"`
	Latest  [][]cell    `json:"latest"` // the newest item first
}

// A sample is the counts after so many seconds of running.
type sample struct {
	Seconds float64 `json:"seconds"`
	Pages   int64   `json:"pages"`
	Items   int64   `json:"items"`
	Pending int64   `json:"pending"`
}

type host struct {
	Name     string  `json:"name"`
	Requests int64   `json:"requests"`
	Errors   int64   `json:"errors"`
	Latency  float64 `json:"latency"` // in seconds, as the next two
	Gap      float64 `json:"gap"`
	Rest     float64 `json:"rest"`
	Slots    int     `json:"slots"`
	GivenUp  bool    `json:"given_up"`
}

type cell struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A monitor is a sink that keeps a crawl's report, in bounded memory.
type monitor struct {
	engine  *engine.Engine[any]
	meter   *fill.Meter
	earlier report // shown until this run has something of its own

	mu      sync.Mutex
	history []sample
	step    float64 // the seconds between samples, which double as the history fills
	latest  [][]byte
	hosts   map[string]bool // those that this crawl has asked; nil if it shares them with no other
}

func newMonitor(meter *fill.Meter, earlier report) *monitor {
	return &monitor{meter: meter, earlier: earlier, history: slices.Clone(earlier.History), step: sampleEvery.Seconds()}
}

// notingHosts adds the middleware by which the monitor tells this crawl's hosts from those of the others.
func (m *monitor) notingHosts(wire []middleware.Download) []middleware.Download {
	m.hosts = map[string]bool{}
	return append(slices.Clip(wire), func(next middleware.Fetch) middleware.Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			name := weburl.Host(req.URL)
			m.mu.Lock()
			if !m.hosts[name] && len(m.hosts) < notedHosts {
				m.hosts[strings.Clone(name)] = true
			}
			m.mu.Unlock()
			return next(ctx, req)
		}
	})
}

func (m *monitor) Write(_ context.Context, items []scraper.Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, item := range items[max(0, len(items)-maxLatest):] {
		m.latest = append(m.latest, bytes.Clone(item.JSON))
	}
	m.latest = slices.Delete(m.latest, 0, max(0, len(m.latest)-maxLatest))
	return nil
}

// sample notes the counts. The history covers the whole crawl, and its last sample is always the latest.
func (m *monitor) sample(stats engine.Stats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := countsOf(stats)
	if len(m.history) == 0 && !stats.Resumed {
		m.history = append(m.history, sample{})
	}
	if n := len(m.history); n >= 2 && m.history[n-1].Seconds-m.history[n-2].Seconds < 0.75*m.step {
		m.history = m.history[:n-1]
	}
	if len(m.history) >= maxSamples {
		for i := range maxSamples / 2 {
			m.history[i] = m.history[2*i]
		}
		m.history = m.history[:maxSamples/2]
		m.step = stats.Elapsed.Seconds() / (maxSamples / 2)
	}
	m.history = append(m.history, sample{stats.Elapsed.Seconds(), counts.Pages, counts.Items, counts.Pending})
}

func (m *monitor) report() report {
	busiest, r := m.engine.Hosts(notedHosts), report{Fill: m.meter.Rates()}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.History = slices.Clone(m.history)
	for _, h := range busiest {
		if len(r.Hosts) < maxHosts && (m.hosts == nil || m.hosts[h.Host]) {
			r.Hosts = append(r.Hosts, host{
				h.Host, h.Requests, h.Errors, h.Latency.Seconds(), h.Pace.Gap.Seconds(), h.Pace.Rest.Seconds(),
				h.Pace.Slots, h.GivenUp,
			})
		}
	}
	for _, item := range slices.Backward(m.latest) {
		r.Latest = append(r.Latest, cellsOf(item))
	}
	if r.Hosts == nil {
		r.Hosts = m.earlier.Hosts
	}
	if r.Latest == nil {
		r.Latest = m.earlier.Latest
	}
	return r
}

func cellsOf(item []byte) []cell {
	cells := []cell{}
	for field := range row.Fields(item) {
		if cells = append(cells, cell{clip(string(field.Name)), clip(field.Text())}); len(cells) == maxCells {
			break
		}
	}
	return cells
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}

// A ticker calls a function once for each sample, until it is stopped.
type ticker struct {
	cancel  context.CancelFunc
	ticking sync.WaitGroup
}

func startTicker(tick func()) *ticker {
	ctx, cancel := context.WithCancel(context.Background())
	t := &ticker{cancel: cancel}
	t.ticking.Go(func() {
		for ticks := time.Tick(sampleEvery); ; {
			select {
			case <-ticks:
				tick()
			case <-ctx.Done():
				return
			}
		}
	})
	return t
}

func (t *ticker) stop() {
	t.cancel()
	t.ticking.Wait()
}
