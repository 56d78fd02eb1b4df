// Package service runs spiders as jobs and on schedules behind an HTTP API, with a dashboard. A [Service] is what
// "crawl serve" serves, and any Go server can mount one. A [Dashboard] is the same page for a single crawl.
//
// Whoever has the token may choose start URLs, so a job is treated as a stranger's: it reaches no private address and
// gets none of the server's secret headers.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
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
	// For, if set, gives a spider settings of its own in place of Engine, or reports false. The hosts' limits stay
	// those of Engine, within which the spider may be slower.
	For func(spider string, args spider.Args) (engine.Config, bool, error)

	// Outputs are the destinations that a job may name, beside the service's own copy of its items.
	Outputs map[string]Output
	// Formats are those to download items in, beside the built-in ones of package feed.
	Formats []feed.Format
	// WebhookSecret signs the webhooks. By default one is made and kept in Dir.
	WebhookSecret string
	// Keep, if set, is how long after its end a job is deleted with its items.
	Keep time.Duration
}

// A Preparer is a spider that changes the settings of its own run, as the link checker does. The recipe that Prepare
// returns may change config as it is built.
type Preparer interface {
	spider.Recipe
	Prepare(config *engine.Config) spider.Recipe
}

// An Output returns the sink for a job. It is called again, and must name the same place, when the job is resumed.
type Output func(job OutputJob) (scraper.Sink, error)

// An OutputJob is what an [Output] knows of a job. Name is a caller's text.
type OutputJob struct {
	ID, Name, Spider string
	Types            scraper.FieldTypes
	Staging          string // a folder that the sink may make, and that is deleted with the job
}

// A Service is an [http.Handler] that takes jobs and runs them. To mount it under a path, strip that:
//
//	mux.Handle("/crawl/", http.StripPrefix("/crawl", service))
type Service struct {
	config                 Config
	log                    *slog.Logger
	folder, scheduleFolder *folder
	scraper                *pageScraper
	router                 *router
	sampler                *ticker
	runs                   sync.WaitGroup
	closing                context.Context // ends when Close begins
	beginClose             context.CancelFunc
	closed                 sync.Once

	mu        sync.Mutex
	jobs      []*job // oldest first
	queue     []*job // likewise, the unfinished ones, and any that have ended since the last dispatch
	byID      map[string]*job
	serial    int64
	carried   totals      // what no job counts any longer, so that the metrics' counters never fall
	schedules []*schedule // oldest first
	outbox    []*job      // those whose webhook is pending, and any that have settled since the last tick
	notifying int         // webhook calls under way
	swept     time.Time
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
	s := &Service{config: config, log: config.Engine.Logger, folder: folder, byID: map[string]*job{}, carried: totals{}}
	s.closing, s.beginClose = context.WithCancel(context.Background())
	s.scraper = newPageScraper(s.closing, &s.config)
	s.router, s.sampler = s.routes(), startTicker(s.tick)
	if err := s.locked(s.open); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Service) open() (err error) {
	if s.config.WebhookSecret == "" {
		s.config.WebhookSecret, err = s.folder.webhookSecret()
	}
	if err == nil {
		err = s.restore()
	}
	if err != nil {
		s.beginClose() // so that no tick acts on what was read
		return err
	}
	s.runs.Go(s.scraper.serve)
	s.dispatch()
	s.runDue()
	s.notifyDue()
	return nil
}

// tick does what time alone brings about. It goes by the wall clock, which may have been set since the last tick.
func (s *Service) tick() {
	var expired []string
	_ = s.locked(func() error { // there is nothing to do once the service is closing
		s.sample()
		s.runDue()
		s.notifyDue()
		expired = s.expire()
		return nil
	})
	for _, dir := range expired {
		_ = os.RemoveAll(dir) // or else at the next start
	}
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
	case c.Keep < 0:
		err = errors.New("Config.Keep is negative; leave it zero to keep the jobs")
	case c.WebhookSecret != "" && len(signingKey(c.WebhookSecret)) == 0:
		err = errors.New("the webhook secret begins with whsec_, but no Base64 follows")
	default: // a bad setting is better refused now than by every job
		_, err = engine.FromRecipe(built{&spider.Program{}}, nil, c.Engine)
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

// built is a spider that has had its arguments.
type built struct{ program *spider.Program }

func (b built) Name() string                               { return b.program.Name }
func (built) Params() []spider.Param                       { return nil }
func (b built) Build(spider.Args) (*spider.Program, error) { return b.program, nil }

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.router.ServeHTTP(w, r) }

// Close gives the pages under way a few seconds, and releases the folder. The next service on that folder goes on with
// the jobs that were running. Calls that follow a job are cut off, so Close should come before [http.Server.Shutdown].
func (s *Service) Close() (err error) {
	s.closed.Do(func() {
		s.mu.Lock()
		s.beginClose()
		for _, j := range s.queue {
			if j.run != nil {
				j.run.engine.Stop()
			}
		}
		s.mu.Unlock()
		s.sampler.stop()
		s.runs.Wait()
		err = s.folder.close()
	})
	return err
}

func (s *Service) isClosing() bool { return s.closing.Err() != nil }
