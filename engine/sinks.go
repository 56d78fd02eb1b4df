package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/scraper"
)

// An openSink is a sink of a running crawl.
type openSink struct {
	scraper.Sink
	managed   scraper.ManagedSink   // nil unless it was opened
	resumable scraper.ResumableSink // nil unless the job keeps its position
	hooks     scraper.SinkHooks
}

func (s *openSink) positionKey() string { return "sink/" + s.resumable.Name() }

type sinkGroup []*openSink

// write returns the items that any sink rejected, by index.
func (g sinkGroup) write(ctx context.Context, items []scraper.Item) (map[int]error, error) {
	rejected := map[int]error{}
	for _, sink := range g {
		err := sink.Write(ctx, items)
		if some, ok := errors.AsType[*scraper.RejectedError](err); ok {
			maps.Copy(rejected, some.Causes)
		} else if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(rejected, func(i int, _ error) bool { return i >= 0 && i < len(items) && running.IsErrorRow(items[i].Value) })
	return rejected, nil
}

// sinks are the open sinks of a crawl, and keep their positions in step with the frontier.
type sinks struct {
	frontier                            frontier.Frontier
	onlyChanges                         bool
	opened, direct, viaOutbox, monitors sinkGroup // the first is the others
}

// open commits where each sink begins before anything is written, so that a crash can be undone to there.
func (s *sinks) open(ctx context.Context, all []scraper.Sink, job scraper.Job) error {
	names := map[string]bool{}
	for _, sink := range all {
		if resumable, ok := sink.(scraper.ResumableSink); ok {
			if names[resumable.Name()] {
				return fmt.Errorf("two sinks write to %s; give it once", resumable.Name())
			}
			names[resumable.Name()] = true
		}
	}
	for _, sink := range all {
		if err := s.add(ctx, &openSink{Sink: sink}, job); err != nil {
			return err
		}
	}
	return s.commit(ctx, frontier.Checkpoint{}, s.opened)
}

func (s *sinks) add(ctx context.Context, sink *openSink, job scraper.Job) (err error) {
	job.Hooks = &sink.hooks
	if resumable, ok := sink.Sink.(scraper.ResumableSink); !ok {
		job.NotResumable = job.Checkpoints
	} else if job.Checkpoints {
		sink.resumable = resumable
		if job.Position, err = s.frontier.Load(ctx, sink.positionKey()); err != nil || job.Finished && job.Position == nil {
			return err // in a finished job it would get no item, and opening it could empty a file
		}
	}
	if sink.managed, _ = sink.Sink.(scraper.ManagedSink); sink.managed != nil {
		if err := sink.managed.Open(ctx, job); err != nil {
			return err
		}
	}
	s.opened = append(s.opened, sink)
	if _, isMonitor := sink.Sink.(scraper.Monitor); isMonitor && s.onlyChanges {
		s.monitors = append(s.monitors, sink)
	} else if sink.hooks.Outbox && job.Repeats {
		s.viaOutbox = append(s.viaOutbox, sink)
	} else {
		s.direct = append(s.direct, sink)
	}
	return nil
}

// commit records a checkpoint together with the positions of the sinks written to, and then tells those.
func (s *sinks) commit(ctx context.Context, checkpoint frontier.Checkpoint, written sinkGroup) error {
	if checkpoint.State == nil {
		checkpoint.State = map[string][]byte{}
	}
	var hooks []func() error
	for _, sink := range written {
		if sink.resumable != nil {
			position, err := sink.resumable.Checkpoint(ctx)
			if err != nil {
				return fmt.Errorf("checkpoint %s: %w", sink.resumable.Name(), err)
			}
			checkpoint.State[sink.positionKey()], hooks = position, append(hooks, sink.hooks.Commits...)
		}
	}
	if len(checkpoint.Results)+len(checkpoint.Delivered)+len(checkpoint.Tally)+len(checkpoint.State) == 0 {
		return nil
	}
	if err := s.frontier.Commit(ctx, checkpoint); err != nil {
		return err
	}
	for _, committed := range hooks {
		if err := committed(); err != nil {
			return err
		}
	}
	return nil
}

// check returns the error of the first sink that the job's items do not satisfy.
func (s *sinks) check(ctx context.Context, items int64) error {
	for _, sink := range s.opened {
		for _, check := range sink.hooks.Checks {
			if err := check(ctx, items); err != nil {
				return err
			}
		}
	}
	return nil
}

// close also returns the cause for each item that a sink rejects only now.
func (s *sinks) close(ctx context.Context, ending scraper.Ending) (rejected []error, err error) {
	for _, sink := range slices.Backward(s.opened) {
		if sink.managed == nil {
			continue
		}
		closing := sink.managed.Close(ctx, ending)
		if some, ok := errors.AsType[*scraper.RejectedError](closing); ok {
			rejected = slices.AppendSeq(rejected, maps.Values(some.Causes))
		} else {
			err = errors.Join(err, closing)
		}
	}
	return rejected, err
}
