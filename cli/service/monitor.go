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
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
)

// How much a report holds.
const (
	sampleEvery = time.Second
	maxSamples  = 240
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

type cell struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A monitor is a sink that keeps a crawl's report, in bounded memory.
type monitor struct {
	engine  *engine.Engine[any]
	meter   *fill.Meter
	earlier report   // shown until this run has something of its own
	traffic *traffic // nil if the crawl shares its hosts with no other

	mu      sync.Mutex
	history []sample
	step    float64 // the seconds between samples, which double as the history fills
	latest  [][]byte
}

func newMonitor(meter *fill.Meter, earlier report) *monitor {
	return &monitor{meter: meter, earlier: earlier, history: slices.Clone(earlier.History), step: sampleEvery.Seconds()}
}

// notingHosts adds the middleware by which the monitor tells this crawl's downloads from those of the others.
func (m *monitor) notingHosts(wire []middleware.Download) []middleware.Download {
	m.traffic = newTraffic(m.earlier.Hosts)
	return append(slices.Clip(wire), m.traffic.middleware)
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
	r := report{Hosts: hostsOf(m.engine, m.traffic), Fill: m.meter.Rates()}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.History = slices.Clone(m.history)
	for _, item := range slices.Backward(m.latest) {
		r.Latest = append(r.Latest, cellsOf(item))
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
