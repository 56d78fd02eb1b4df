package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

// saveEvery is how often a running job's record is stored. A crash loses so much of its plots and of its clock.
const saveEvery = 5 * time.Second

// A run is a job in the hands of an engine. It lasts through pauses, so that the spider keeps what it has in memory.
type run struct {
	engine   *engine.Engine[any]
	recorder *recorder
	monitor  *monitor
	meter    *fill.Meter
	earlier  time.Duration // what the job ran for in earlier processes
	saved    time.Time
	done     chan struct{}
}

// start makes a queued job run. It needs the service's lock.
func (s *Service) start(j *job) error {
	job := &j.record.Job
	if j.run == nil {
		if err := s.launch(j); err != nil {
			return err
		}
		s.log.Info("job started", "job", j.id, "spider", job.Spider)
	}
	// This need not be stored at once: after a crash, a running job is a queued one.
	job.State, job.Started = Running, cmp.Or(job.Started, time.Now().UTC())
	j.run.engine.Resume()
	return nil
}

// launch gives a job an engine. A spider's panic as it is built is an error.
func (s *Service) launch(j *job) error { return scraper.Try(func() error { return s.newRun(j) }) }

func (s *Service) newRun(j *job) error {
	job := &j.record.Job
	recipe, err := s.config.recipeFor(job)
	if err != nil {
		return fmt.Errorf("this server no longer takes the job: %w", err)
	}
	config, err := s.config.settingsFor(job, recipe)
	if err != nil {
		return err
	}
	var checks fill.Options
	if file, ok := recipe.(*fileRecipe); ok {
		checks, _ = file.checks() // they were checked as it was read
	}
	meter := fill.New(checks)
	r := &run{
		recorder: &recorder{Frontier: frontier.NewMemory(), job: j},
		monitor:  newMonitor(meter, j.record.Report),
		meter:    meter,
		earlier:  job.Stats.Elapsed,
		done:     make(chan struct{}),
	}
	if s.folder.isDurable() {
		r.recorder.Frontier, r.recorder.isNew = s.frontierOf(j)
	}
	if config.MaxTime > 0 {
		config.MaxTime = max(config.MaxTime-r.earlier, time.Nanosecond) // zero would be no limit
	}
	config.Frontier, config.Logger = wrapping(r.recorder, r.recorder.Frontier), s.log.With("job", j.id)
	if w := j.record.Watch; w != nil {
		config.Changes = &engine.Changes{Key: w.Key, Ignore: w.Ignore}
	}
	config.Wire = r.monitor.notingHosts(config.Wire)
	if r.engine, err = newEngine(recipe, job.Args, config); err != nil {
		return err
	}
	sinks := []scraper.Sink{r.recorder, meter, r.monitor}
	if job.Output != "" {
		output, err := s.config.outputFor(job, filepath.Join(j.dir, "staging"))
		if err != nil {
			return err
		}
		sinks = append(sinks, output)
	}
	r.monitor.engine = r.engine
	if j.run = r; j.record.Stopping {
		r.engine.Stop()
	}
	s.runs.Go(func() {
		defer close(r.done)
		s.conclude(j, r.engine.Run(context.Background(), sinks...))
	})
	return nil
}

func newEngine(recipe spider.Recipe, args spider.Args, config engine.Config) (*engine.Engine[any], error) {
	if preparer, ok := recipe.(Preparer); ok {
		program, err := preparer.Prepare(&config).Build(args)
		if err != nil {
			return nil, err
		}
		recipe = built{program}
	}
	return engine.FromRecipe(recipe, args, config)
}

func (c *Config) outputFor(job *Job, staging string) (scraper.Sink, error) {
	if c.Outputs[job.Output] == nil {
		return nil, fmt.Errorf("this server no longer has the output %s", job.Output)
	}
	return c.Outputs[job.Output](OutputJob{job.ID, job.Name, job.Spider, c.fieldTypes(job), staging})
}

// conclude takes a job back from its engine.
func (s *Service) conclude(j *job, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, job := j.run, &j.record.Job
	j.refresh()
	r.monitor.sample(job.Stats)
	j.record.Report, j.run = r.monitor.report(), nil
	job.Stats.Paused = false

	switch reason := r.engine.Stats().Reason; {
	case err != nil && !isOnlyLoss(err):
		job.Stats.Reason = reason
		s.end(j, Failed, err)
	case reason == engine.Stopped && j.record.Stopping:
		s.end(j, Stopped, err)
	case reason == engine.Stopped && s.isClosing():
		job.Stats.Reason = ""
		s.save(j)
	default:
		job.Stats.Reason = reason
		s.end(j, Finished, err)
	}
	s.dispatch()
}

// isOnlyLoss reports whether a crawl's error says no more than what it lost. Joined with another, it is a failure.
func isOnlyLoss(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return len(joined.Unwrap()) == 1 && isOnlyLoss(joined.Unwrap()[0])
	}
	return errors.As(err, new(*engine.LostError))
}

// isVerdict reports whether a crawl's error is about its result, which to go on would not change.
func isVerdict(err error) bool {
	return errors.Is(err, engine.ErrNoPages) || errors.Is(err, engine.ErrTooManyErrors) ||
		errors.As(err, new(*engine.CheckError))
}

// end gives a job that has no engine its last state. It needs the service's lock.
func (s *Service) end(j *job, state State, cause error) {
	job := &j.record.Job
	job.State, job.Ended, j.record.Stopping = state, time.Now().UTC(), false
	// An engine that broke may not have counted its last commit.
	job.Items, _, _ = j.items.watch()
	job.Failures, _, _ = j.failures.watch()
	log := s.log.With("job", j.id, "pages", job.Pages, "items", job.Items)
	if cause != nil {
		job.Error = weburl.HideSecrets(cause.Error())
		log = log.With("error", job.Error)
	}
	if state == Stopped {
		job.Stats.Reason = engine.Stopped
	}
	job.Resumable = s.folder.isDurable() && state == Failed && !isVerdict(cause)
	job.Retryable = s.folder.isDurable() && !job.Resumable && job.Stats.Reason == engine.Finished && job.Lost > 0
	if job.Changes { // the next run does the rest, but cannot give an output the news that this one has found
		job.Resumable, job.Retryable = job.Resumable && job.Output != "" && job.Items > 0, false
	}
	if shown := job.shown(); !job.canGoOn() {
		j.record.Redacted = shown.SpiderFile != job.SpiderFile || !maps.EqualFunc(shown.Args, job.Args, slices.Equal)
		job.Args, job.SpiderFile = shown.Args, shown.SpiderFile
	}
	job.Warnings = warningsOf(job, s.earlierRuns(j))
	log.Info("job " + string(state))

	s.noteRun(job)
	if job.Webhook != "" {
		job.Delivery = &Delivery{State: Pending, Next: job.Ended}
		s.outbox = append(s.outbox, j)
		defer s.notifyDue()
	}
	s.settle(j)
}

// settle stores the record of a job that has ended. If that fails, memory alone knows, and the next start finds the
// job as it was.
func (s *Service) settle(j *job) {
	if s.save(j) {
		j.retire()
	} else {
		j.seal(true)
	}
}

// save stores a record where no caller is there to hear of a failure.
func (s *Service) save(j *job) (saved bool) {
	err := s.change(j, func(*record) {})
	if err != nil {
		s.log.Error("a job's state could not be stored", "job", j.id, "error", err)
	}
	return err == nil
}

// sample adds a point to the plots of the running jobs. It needs the service's lock.
func (s *Service) sample() {
	for _, j := range s.queue {
		if j.state() != Running || j.run == nil {
			continue
		}
		j.refresh()
		j.run.monitor.sample(j.record.Job.Stats)
		if s.folder.isDurable() && time.Since(j.run.saved) >= saveEvery {
			j.run.saved = time.Now()
			s.save(j)
		}
	}
}
