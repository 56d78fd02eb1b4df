package engine

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A crawl is an engine without its item type. It has three kinds of goroutine: the dispatcher, which leases requests;
// a visit for each of those, which downloads and parses it; and Run's own, which commits what the visits produce.
// This file puts its parts together, and run.go takes them through their life.
type crawl struct {
	*reporter
	program  *spider.Program
	config   Config
	frontier *fencedFrontier
	chains   *chains
	filter   *requestFilter

	control  *control
	fetcher  *fetcher
	budget   *budget
	limits   *limits
	backlog  *backlog
	commits  *commitQueue
	pipeline *pipeline
	services *services
	intake   *intake

	ran atomic.Bool
	job frontier.Job // set before any goroutine starts

	lastSweep frontier.ID // that this process has queued
}

func newCrawl(program *spider.Program, config Config) (_ *crawl, err error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	if config.Changes != nil && slices.Contains(program.Fields, ChangeField) {
		return nil, changes.ErrFieldTaken
	}
	config = config.WithDefaults().withParts()
	control := newControl()
	c := &crawl{
		program:  program,
		config:   config,
		frontier: &fencedFrontier{Frontier: config.Frontier},
		control:  control,
		budget:   &budget{size: config.ResponseBudget, freed: control.changed},
		limits:   newLimits(config, control),
		backlog:  newBacklog(config.Concurrency),
		commits:  newCommitQueue(),
	}
	c.reporter = &reporter{
		log: config.Logger.With("spider", program.Name), collector: newCollector(), hooks: &c.config.Hooks,
		onError: c.limits.countError,
	}
	c.fetcher = &fetcher{
		frontier: c.frontier, hosts: config.Hosts.paces, downloads: newDownloads(config.Concurrency, control.changed),
		budget: c.budget, control: control, collector: c.collector,
	}
	c.services = &services{fetcher: c.fetcher, frontier: c.frontier, limits: c.limits, job: &c.job}
	if c.filter, err = newRequestFilter(program, &c.config, &c.job); err != nil {
		return nil, err
	}
	if c.chains, err = newChains(c); err != nil {
		return nil, err
	}
	c.fetcher.chain, c.services.chains = c.chains.fetch, c.chains // the chains call both, and both call the chains
	c.pipeline = &pipeline{
		reporter: c.reporter, stages: program.Process, itemSlots: scraper.NewLimit(config.ConcurrentItems),
		limits: c.limits, control: control, retries: config.retries(),
	}
	c.intake = &intake{
		reporter: c.reporter, frontier: c.frontier, filter: c.filter, control: control, additions: make(chan addition),
	}
	c.intake.open.Store(config.StayOpen)
	return c, nil
}

// beginScrape readies s, which is part of a visit or of the start, for a lease.
func (c *crawl) beginScrape(ctx context.Context, s *scrape, lease frontier.Lease) {
	s.pipeline, s.filter, s.lease, s.statePrefix = c.pipeline, c.filter, lease, jobState
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.ordinals.begin(c.job.Run, lease)
	s.page.Lease = lease
	s.output = outputBuffer{
		budget: c.budget, commits: c.commits, control: c.control, request: lease.ID, durable: c.job.Durable,
		batch: batch{Result: frontier.Result{Lease: lease, Progress: lease.Progress}}, holdFor: streamHold,
	}
}

// checkpoints reports whether the sinks' positions are kept. Workers that share a job each have sinks of their own.
func (c *crawl) checkpoints() bool { return c.job.Durable && c.job.Shared == nil }

func (c *crawl) newCommitter() *committer {
	longest := linger
	if c.checkpoints() && c.config.order() != frontier.LevelByLevel { // there the next level waits for the commit
		longest = syncedLinger
	}
	return &committer{
		reporter: c.reporter, frontier: c.frontier, shared: c.job.Shared, changes: c.pipeline.changes,
		sinks: &sinks{frontier: c.frontier, onlyChanges: c.config.Changes != nil},
		queue: c.commits, budget: c.budget, backlog: c.backlog, control: c.control, linger: longest,
		partial: map[frontier.ID]bool{},
	}
}

func (c *crawl) newVisit(ctx context.Context, lease frontier.Lease) *visit {
	v := &visit{program: c.program, frontier: c.frontier, durable: c.job.Durable}
	v.stored = c.job.Resumed || c.job.Shared != nil
	v.runtime.services, v.runtime.lease, v.runtime.home = c.services, lease, lease.Request.Trail.StartOrigin
	c.beginScrape(c.program.Context(ctx, &v.runtime), &v.scrape, lease)
	if v.durable {
		v.output.holdFor = durableHold
		v.withCounter = func(ctx context.Context, own *counter) context.Context {
			return c.program.Context(ctx, pageItemRuntime{own, &v.runtime})
		}
	}
	return v
}

func (c *crawl) newStart(ctx context.Context, lease frontier.Lease) *start {
	s := &start{program: c.program, backlog: c.backlog}
	s.runtime.services, s.runtime.lease = c.services, lease
	c.beginScrape(c.program.Context(ctx, &s.runtime), &s.scrape, lease)
	s.outcome.phase, s.statePrefix, s.ordinals.cursors = inStart, runState, true
	s.withCounter = func(ctx context.Context, own *counter) context.Context {
		return c.program.Context(ctx, startItemRuntime{own, &s.runtime})
	}
	return s
}

func (c *crawl) newDispatcher() *dispatcher {
	return &dispatcher{
		reporter: c.reporter, frontier: c.frontier, control: c.control, downloads: c.fetcher.downloads, budget: c.budget,
		limits: c.limits, backlog: c.backlog, saturated: c.program.Saturated, intake: c.intake,
		newStart: c.newStart, newVisit: c.newVisit, newSweep: c.newSweep, queueSweep: c.queueSweep,
	}
}

func (c *crawl) judge() judge {
	j := judge{collector: c.collector, tolerate: c.config.Tolerate, onlyChanges: c.config.Changes != nil}
	if !c.job.Incremental {
		j.checks = c.program.Checks
	}
	return j
}

func (c *crawl) stats() Stats {
	s := c.collector.stats()
	s.Pending = c.backlog.requests()
	s.Downloading = c.config.Concurrency - int(c.fetcher.downloads.free.Load())
	s.Outages = c.chains.hosts.Outages()
	s.Elapsed = c.control.clock.read()
	s.Reason, _, s.Paused = c.control.state()
	return s
}
