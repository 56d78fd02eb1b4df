// Package fill counts how many items have a value in each field. When a site changes and a selector stops matching,
// the crawl still succeeds, but a rate drops; a [Meter] shows that, and can fail the crawl for it.
package fill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/scraper"
)

// Items can be maps with keys from a page, so only so many fields are counted, beside the required ones.
const (
	maxFields  = 200
	maxNameLen = 100
)

const positionVersion = 1

// A Requirement says that at least Share of the items, from 0 to 1, must have a value in Field. If Field is
// "Type.name", only items of that type count.
type Requirement struct {
	Field string
	Share float64
}

// ParseRequirement reads "price", which asks for every item, "price=0.9" or "price=90%".
func ParseRequirement(text string) (Requirement, error) {
	field, share, given := strings.Cut(text, "=")
	r := Requirement{Field: strings.TrimSpace(field), Share: 1}
	var err error
	if number, percent := strings.CutSuffix(strings.TrimSpace(share), "%"); percent {
		r.Share, err = strconv.ParseFloat(strings.TrimSpace(number)+"e-2", 64)
	} else if given {
		r.Share, err = strconv.ParseFloat(number, 64)
	}
	if err != nil || r.Field == "" || !(r.Share >= 0 && r.Share <= 1) {
		return Requirement{}, fmt.Errorf("%q is not a field with a share; write price, price=0.9 or price=90%%", text)
	}
	return r, nil
}

// Options say what a crawl's items must meet. The zero value only counts.
type Options struct {
	Require  []Requirement
	MinItems int64
	// MayBeEmpty lets a crawl without items meet Require, for one that only looks for news.
	MayBeEmpty bool
}

// A Rate says how many items of a type have a value in a field. Null, blank text and the zero time are none, nor is a
// list or object of only those.
type Rate struct {
	Type   string `json:"type"`
	Field  string `json:"field"`
	Filled int64  `json:"filled"`
	Items  int64  `json:"items"`
}

// Share returns the part of the items that have a value, from 0 to 1.
func (r Rate) Share() float64 { return float64(r.Filled) / float64(max(r.Items, 1)) }

// Percent returns the share rounded down, so that only a full field shows "100%".
func (r Rate) Percent() string {
	return strconv.FormatFloat(float64(r.Filled*1000/max(r.Items, 1))/10, 'f', -1, 64) + "%"
}

// A Meter is a [scraper.ResumableSink] that counts over a whole job, and checks the counts at its end.
type Meter struct {
	options Options

	mu     sync.Mutex
	opened bool
	types  []*tally // in the order of first sight
	fields int
}

// A tally is the counts for one type of item.
type tally struct {
	Type   string
	Items  int64
	Names  []string
	Filled []int64

	index map[string]int
}

type position struct {
	Version int
	Types   []*tally
}

// New returns a meter with no counts.
func New(options Options) *Meter { return &Meter{options: options} }

// Write counts the items.
func (m *Meter) Write(_ context.Context, items []scraper.Item) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.opened && (m.options.MinItems > 0 || len(m.options.Require) > 0) { // its check would be lost
		return fmt.Errorf("%s: %w", m.Name(), scraper.ErrWrapped)
	}
	for i := range items {
		if running.IsErrorRow(items[i].Value) {
			continue
		}
		t, place := m.tally(items[i].Type), 0
		t.Items++
		for field := range record.Fields(items[i].JSON) {
			if place >= len(t.Names) || t.Names[place] != string(field.Name) {
				var counted bool
				if place, counted = m.place(t, field.Name); !counted {
					continue
				}
			}
			if hasValue(field) {
				t.Filled[place]++
			}
			place++
		}
	}
	return nil
}

// zeroTime is the JSON of a [time.Time] that nothing was put in.
const zeroTime = `"0001-01-01T00:00:00Z"`

func hasValue(field record.Field) bool {
	switch field.Kind {
	case record.Array:
		for element := range record.Elements(field.Raw) {
			if hasValue(element) {
				return true
			}
		}
	case record.Object:
		for member := range record.Fields(field.Raw) {
			if hasValue(member) {
				return true
			}
		}
	default:
		return !field.Empty() && string(field.Raw) != zeroTime
	}
	return false
}

func (m *Meter) tally(itemType string) *tally {
	for _, t := range m.types {
		if t.Type == itemType {
			return t
		}
	}
	m.types = append(m.types, &tally{Type: itemType, index: map[string]int{}})
	return m.types[len(m.types)-1]
}

func (m *Meter) place(t *tally, name []byte) (place int, counted bool) {
	if place, counted = t.index[string(name)]; counted {
		return place, true
	}
	required := func(r Requirement) bool { return t.fieldOf(r) == string(name) }
	if (m.fields >= maxFields || len(name) > maxNameLen) && !slices.ContainsFunc(m.options.Require, required) {
		return 0, false
	}
	m.fields++
	t.index[string(name)] = len(t.Names)
	t.Names, t.Filled = append(t.Names, string(name)), append(t.Filled, 0)
	return len(t.Names) - 1, true
}

func (t *tally) fieldOf(r Requirement) string { return strings.TrimPrefix(r.Field, t.Type+".") }

// Rates returns the counts so far, by type and then in the items' order of fields. Any goroutine may call it.
func (m *Meter) Rates() (rates []Rate) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.types {
		for i, name := range t.Names {
			rates = append(rates, Rate{Type: t.Type, Field: name, Filled: t.Filled[i], Items: t.Items})
		}
	}
	return rates
}

// Check names each requirement that is not met.
func (m *Meter) Check() error { return m.checkJob(0) }

// checkJob takes the count of the job's items, of which a worker has seen only its own.
func (m *Meter) checkJob(jobItems int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var failures []error
	var items int64
	for _, t := range m.types {
		items += t.Items
	}
	if items = max(items, jobItems); items < m.options.MinItems {
		failures = append(failures, fmt.Errorf("there are %d items, and %d are required", items, m.options.MinItems))
	}
	for _, r := range m.options.Require {
		failures = append(failures, m.check(r))
	}
	return errors.Join(failures...)
}

func (m *Meter) check(r Requirement) error {
	types := m.types
	if i := slices.IndexFunc(types, func(t *tally) bool { return t.fieldOf(r) != r.Field }); i >= 0 {
		types = types[i : i+1]
	}
	var rate Rate
	var others []string
	seen := false
	for _, t := range types {
		rate.Items += t.Items
		others = append(others, t.Names...)
		if i, ok := t.index[t.fieldOf(r)]; ok {
			rate.Filled, seen = rate.Filled+t.Filled[i], true
		}
	}
	switch {
	case rate.Share() >= r.Share || rate.Items == 0 && m.options.MayBeEmpty:
		return nil
	case rate.Items == 0:
		return fmt.Errorf("the field %q is required, and there are no items", r.Field)
	case !seen:
		return fmt.Errorf("the field %q is required, and no item has it; they have %q",
			r.Field, others[:min(len(others), 20)])
	}
	return fmt.Errorf("the field %q is filled in %d of %d items (%s), and %v%% is required",
		r.Field, rate.Filled, rate.Items, rate.Percent(), math.Round(r.Share*1e6)/1e4)
}

// Name implements [scraper.ResumableSink].
func (*Meter) Name() string { return "fill rates" }

// Open takes up the counts of the job's earlier runs.
func (m *Meter) Open(_ context.Context, job scraper.Job) error {
	if job.NotResumable {
		return fmt.Errorf("%s: %w", m.Name(), scraper.ErrWrapped)
	}
	job.Hooks.OnCheck(func(_ context.Context, items int64) error { return m.checkJob(items) })
	var last position
	if job.Position != nil && (json.Unmarshal(job.Position, &last) != nil || last.Version != positionVersion) {
		return errors.New("the job's fill rates are in a format that this program cannot read")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.types, m.fields, m.opened = last.Types, 0, true
	for _, t := range m.types {
		t.index = map[string]int{}
		for i, name := range t.Names {
			t.index[name] = i
		}
		m.fields += len(t.Names)
	}
	return nil
}

// Checkpoint returns the counts.
func (m *Meter) Checkpoint(context.Context) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return json.Marshal(position{Version: positionVersion, Types: m.types})
}

// Close keeps the counts, to be read after the crawl.
func (*Meter) Close(context.Context, scraper.Ending) error { return nil }
