// Package service runs spiders as jobs behind an HTTP API, with a dashboard. A [Service] is what "crawl serve" serves,
// and any Go server can mount one. A [Dashboard] is the same page for a single crawl.
//
// Whoever has the token may choose start URLs, so a job is treated as a stranger's: it reaches no private address and
// gets none of the server's secret headers.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

// DefaultMaxRunning is how many jobs run at once, unless [Config] says otherwise.
const DefaultMaxRunning = 4

// Config is the settings of a service. Spiders and Token are required.
type Config struct {
	Spiders []spider.Recipe
	// Token is the bearer token that every call must bring.
	Token string

	// Dir keeps the jobs, so that they outlive the process. Without it, they last until Close.
	Dir string
	// Frontier keeps one job's requests in a folder. Dir needs it: pass disk.New.
	Frontier func(dir string, runs frontier.Runs) frontier.Stored

	// MaxRunning is how many jobs run at once. The others wait their turn.
	MaxRunning int
	// Engine is the settings of each job, which may only lower their limits. All jobs share the hosts' limits. Its
	// Frontier and AllowStartHosts are not used.
	Engine engine.Config
}

// A Service is an [http.Handler] that takes jobs and runs them. To mount it under a path, strip that:
//
//	mux.Handle("/crawl/", http.StripPrefix("/crawl", service))
type Service struct {
	config  Config
	log     *slog.Logger
	folder  *folder
	handler http.Handler
	sampler *ticker
	runs    sync.WaitGroup
	closing chan struct{}

	mu      sync.Mutex
	jobs    []*job // oldest first
	queue   []*job // likewise, the unfinished ones, and any that have ended since the last schedule
	byID    map[string]*job
	serial  int64
	deleted map[string]Counts // by spider, so that the metrics' counters never fall
}

// New opens the folder and goes on with the jobs in it. The caller must Close the service.
func New(config Config) (*Service, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.MaxRunning = cmp.Or(config.MaxRunning, DefaultMaxRunning)
	config.Engine.Logger = cmp.Or(config.Engine.Logger, slog.New(slog.DiscardHandler))
	if config.Engine.Hosts == nil {
		config.Engine.Hosts = engine.NewHosts(config.Engine)
	}
	folder, err := openFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	s := &Service{
		config: config, log: config.Engine.Logger, folder: folder, closing: make(chan struct{}),
		byID: map[string]*job{}, deleted: map[string]Counts{},
	}
	if err := s.restore(); err != nil {
		return nil, errors.Join(err, folder.close())
	}
	s.handler = s.routes()
	s.sampler = startTicker(s.sample)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedule()
	return s, nil
}

// A ConfigError is the error of [New] or [NewDashboard] for settings that cannot work.
type ConfigError struct{ Err error }

func (e *ConfigError) Error() string { return e.Err.Error() }
func (e *ConfigError) Unwrap() error { return e.Err }

func (c *Config) check() error {
	err := checkToken(c.Token)
	switch {
	case err != nil:
	case len(c.Spiders) == 0:
		err = errors.New("the service has no spider; list some in Config.Spiders")
	case c.Dir != "" && c.Frontier == nil:
		err = errors.New("Config.Dir needs Config.Frontier; pass disk.New")
	case c.MaxRunning < 0:
		err = errors.New("Config.MaxRunning is negative; leave it zero for the default")
	default: // a bad setting is better refused now than by every job
		_, err = engine.FromRecipe(idle{}, nil, c.Engine)
	}
	for i, recipe := range c.Spiders {
		if (&Config{Spiders: c.Spiders[:i]}).spider(recipe.Name()) != nil {
			err = fmt.Errorf("two spiders are named %s; rename one", recipe.Name())
		}
	}
	if err != nil {
		return &ConfigError{err}
	}
	return nil
}

// spider returns the recipe of that name, or nil.
func (c *Config) spider(name string) spider.Recipe {
	for _, recipe := range c.Spiders {
		if recipe.Name() == name {
			return recipe
		}
	}
	return nil
}

// idle is a spider to try the settings on. It never runs.
type idle struct{}

func (idle) Name() string                               { return "idle" }
func (idle) Params() []spider.Param                     { return nil }
func (idle) Build(spider.Args) (*spider.Program, error) { return &spider.Program{}, nil }

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close gives the pages under way a few seconds, and releases the folder. The next service on that folder goes on with
// the jobs that were running. Calls that follow a job are cut off, so Close should come before [http.Server.Shutdown].
func (s *Service) Close() error {
	s.mu.Lock()
	if s.isClosing() {
		s.mu.Unlock()
		return nil
	}
	close(s.closing)
	for _, j := range s.queue {
		if j.run != nil {
			j.run.engine.Stop()
		}
	}
	s.mu.Unlock()
	s.sampler.stop()
	s.runs.Wait()
	return s.folder.close()
}

func (s *Service) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}
