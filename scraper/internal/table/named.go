package table

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
)

// A Connector returns a connection that is not yet made, and the place as for [NewSink]. The file is empty for a server.
type Connector func(file string) (db Database, place string)

// New is [NewSink] for a file and a table whose names may have placeholders.
func New(connect Connector, dialect Dialect, file string, options Options) (scraper.ResumableSink, error) {
	db, place := connect(file)
	literal, err := NewSink(db, dialect, place, options)
	if err != nil || !placeholder.In(file) && !placeholder.In(options.Table) {
		return literal, err
	}
	for _, pattern := range []string{file, options.Table} {
		if err := placeholder.Check(pattern, placeholder.Type); err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
	}
	if strings.Contains(filepath.Dir(file), placeholder.Type) {
		return nil, fmt.Errorf("%s: %s belongs in the file's name, not its folder's", file, placeholder.Type)
	}
	return &namedSink{connect: connect, dialect: dialect, file: file, options: options, literal: literal}, nil
}

// A namedSink fills in placeholders once it knows the job. With {type} it has a sink for each type of item, from that
// type's first item on.
type namedSink struct {
	connect Connector
	dialect Dialect
	file    string
	options Options
	literal scraper.ResumableSink // for the names as they are written

	job   scraper.Job
	sinks map[string]scraper.ResumableSink // by the result of group
}

// Name implements [scraper.ResumableSink].
func (n *namedSink) Name() string { return n.literal.Name() }

func (n *namedSink) has(slot string) bool {
	return strings.Contains(n.file, slot) || strings.Contains(n.options.Table, slot)
}

// group returns the type under which a type's items are written: two that would name one table must share its sink.
func (n *namedSink) group(itemType string) string {
	if !n.has(placeholder.Type) {
		return ""
	}
	itemType = placeholder.Value(itemType)
	for other := range n.sinks {
		if n.dialect.IgnoresCase && strings.EqualFold(other, itemType) {
			return other
		}
	}
	return itemType
}

func (n *namedSink) fill(pattern string) string {
	return placeholder.Fill(pattern, n.job.Spider, n.job.Started)
}

func (n *namedSink) newSink(group string) (scraper.ResumableSink, error) {
	options := n.options
	options.Table = placeholder.FillType(n.fill(options.Table), group)
	db, place := n.connect(placeholder.FillType(n.fill(n.file), group))
	return NewSink(db, n.dialect, place, options)
}

func (n *namedSink) open(ctx context.Context, group string, position []byte) error {
	sink, err := n.newSink(group)
	if err != nil {
		return err
	}
	job := n.job
	job.Position = position
	if err := sink.Open(ctx, job); err != nil {
		return err
	}
	if n.sinks[group] = sink; n.canGoStale() && !n.hasTypedFile() {
		return n.listType(ctx, group)
	}
	return nil
}

// Open implements [scraper.ManagedSink].
func (n *namedSink) Open(ctx context.Context, job scraper.Job) error {
	if job.NotResumable {
		return fmt.Errorf("%s: %w", n.Name(), scraper.ErrWrapped)
	}
	n.job, n.sinks = job, map[string]scraper.ResumableSink{}
	n.job.Incremental = job.Incremental && !n.has(placeholder.Time) // each run then has a table of its own
	positions := map[string][]byte{}
	if job.Position != nil && json.Unmarshal(job.Position, &positions) != nil {
		// The job began in a version that took braces literally, and so has its rows under those names.
		n.sinks = nil
		return n.literal.Open(ctx, job)
	}
	var err error
	if n.has(placeholder.Type) {
		err = n.checkTyped(ctx)
	} else if _, known := positions[""]; !known {
		positions[""] = nil
	}
	for group, position := range positions {
		if err == nil {
			err = n.open(ctx, group, position)
		}
	}
	if err != nil {
		return errors.Join(err, n.Close(ctx, scraper.Failed))
	}
	return nil
}

// checkTyped does before the crawl what cannot wait for the first item of a type.
func (n *namedSink) checkTyped(ctx context.Context) error {
	if err := checkIncremental(n.options, n.job); err != nil {
		return fmt.Errorf("%s: %w", n.Name(), err)
	}
	if len(n.options.Key) == 0 {
		n.job.Hooks.UseOutbox()
	}
	if n.canGoStale() {
		n.job.Hooks.OnCheck(n.checkStale)
	}
	if !n.hasTypedFile() {
		_, err := n.stagedGroups(ctx) // which shows whether the database can be reached
		return err
	}
	if n.replacesWithOthers() {
		return fmt.Errorf("%s: workers cannot replace a file for each type; put %s in the table's name",
			n.Name(), placeholder.Type)
	}
	return nil
}

func (n *namedSink) replacesWithOthers() bool {
	return n.options.Replace && n.job.Repeats && !n.job.Checkpoints
}

// Write implements [scraper.Sink].
func (n *namedSink) Write(ctx context.Context, items []scraper.Item) error {
	if n.sinks == nil {
		return n.literal.Write(ctx, items)
	}
	if !n.has(placeholder.Type) {
		return n.sinks[""].Write(ctx, items)
	}
	groups, places := map[string]string{}, map[string][]int{}
	for i, item := range items {
		if !takes(n.options, item.Type) {
			continue
		}
		group, known := groups[item.Type]
		if !known {
			group = n.group(item.Type)
			if groups[item.Type] = group; n.sinks[group] == nil {
				if err := n.open(ctx, group, nil); err != nil {
					return err
				}
			}
		}
		places[group] = append(places[group], i)
	}
	rejected := map[int]error{}
	for group, places := range places {
		some := make([]scraper.Item, len(places))
		for i, place := range places {
			some[i] = items[place]
		}
		err := n.sinks[group].Write(ctx, some)
		if rejection, ok := errors.AsType[*scraper.RejectedError](err); ok {
			for i, cause := range rejection.Causes {
				rejected[places[i]] = cause
			}
		} else if err != nil {
			return err
		}
	}
	if len(rejected) > 0 {
		return &scraper.RejectedError{Causes: rejected}
	}
	return nil
}

// Checkpoint implements [scraper.ResumableSink].
func (n *namedSink) Checkpoint(ctx context.Context) (position []byte, err error) {
	if n.sinks == nil {
		return n.literal.Checkpoint(ctx)
	}
	positions := map[string][]byte{}
	for group, sink := range n.sinks {
		if positions[group], err = sink.Checkpoint(ctx); err != nil {
			return nil, err
		}
	}
	return json.Marshal(positions)
}

// Close implements [scraper.ManagedSink].
func (n *namedSink) Close(ctx context.Context, ending scraper.Ending) (err error) {
	if n.sinks == nil {
		return n.literal.Close(ctx, ending)
	}
	if n.has(placeholder.Type) && n.replacesWithOthers() && ending != scraper.Failed {
		var groups []string // a worker that has died may be the only one to have met a type
		groups, err = n.stagedGroups(ctx)
		for _, group := range groups {
			if n.sinks[group] == nil {
				err = errors.Join(err, n.open(ctx, group, nil))
			}
		}
	}
	var refused []error
	for _, sink := range n.sinks {
		failure := sink.Close(ctx, ending)
		if rejection, ok := errors.AsType[*scraper.RejectedError](failure); ok {
			refused = slices.AppendSeq(refused, maps.Values(rejection.Causes))
		} else {
			err = errors.Join(err, failure)
		}
	}
	if err == nil && len(refused) > 0 {
		return &scraper.RejectedError{Causes: maps.Collect(slices.All(refused))}
	}
	return err
}
