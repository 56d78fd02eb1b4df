package engine

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/transport"
	"github.com/trawl/trawl/internal/version"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/middleware/session"
	"github.com/trawl/trawl/middleware/throttle"
)

// None stands for zero in a field of [Config] whose zero value means the default: MaxDepth, Retries and Jitter.
const None = -1

// Config is the settings of a crawl. The zero value is the defaults.
type Config struct {
	Concurrency     int   // downloads in flight over all hosts; 256, and at most a quarter of the limit on open files
	PerAddress      int   // from all the hosts on one IP address and port; 32
	ConcurrentItems int   // items in the pipeline at once, over all responses; 100
	ResponseBudget  int64 // bytes of unprocessed responses at which no new download starts; 32 MiB

	PerHost    int                       // downloads in flight from one host; 8
	Delay      time.Duration             // the least time between the starts of two downloads from one host
	Jitter     float64                   // the largest share of Delay that is added to it at random; 0.2
	MaxOutage  time.Duration             // how long a host that has been well is waited for when it fails; 5 minutes
	HostLimits map[string]throttle.Limit // other limits for a host:port, or a domain with its subdomains
	// Hosts, if set, holds the hosts' limits for several engines together, in place of the five fields above.
	Hosts *Hosts

	// The page and item limits are exact, and count over all runs and workers of a job. Zero is no limit.
	MaxPages int64 // responses that go to a callback
	MaxItems int64
	MaxTime  time.Duration // in this process, without pauses
	MaxDepth int           // links from a start request; None for the start requests alone
	// MaxErrors ends the crawl with [ErrTooManyErrors] at this many failed requests and lost items in this process.
	// Pages that are merely missing do not count.
	MaxErrors int64

	BreadthFirst bool    // take a host's shallowest request first, not its deepest; implied by MaxDepth
	Retries      int     // tries after the first; 3
	Tolerate     float64 // the share of requests, or of items, that may be lost without a LostError
	// RetryStatus adds to the statuses that are retried, and NoRetryStatus takes from them.
	RetryStatus, NoRetryStatus []int
	IgnoreRobots               bool
	RobotsToken                string // the crawler's name in robots.txt; trawl
	// AlwaysFollow has regular expressions for the URLs that are never taken for a trap, a copy or a log-out link.
	AlwaysFollow []string

	UserAgent   string      // Trawl/VERSION
	Header      http.Header // sent to the start requests' origins; to others only what cannot be a secret
	Credentials []middleware.Credential
	CookieFile  string // a cookies.txt for the default session to start with
	NoCookies   bool   // send none but those in a request's own header
	MaxSize     int64  // of a body after decompression; 64 MiB

	// AllowPrivate lets the crawl reach loopback and private addresses, and AllowStartHosts only those of its start
	// requests. Set neither for URLs that strangers choose.
	AllowPrivate    bool
	AllowStartHosts bool
	// HTTP has the time-outs, proxy, TLS and a list of private hosts to allow.
	HTTP download.Config
	// Downloader, if set, sends the requests in place of the built-in transport. All other settings still hold.
	Downloader download.Downloader
	// Pool spreads the requests over several proxies, if it lists any.
	Pool proxy.PoolConfig
	// Sessions spreads the default session's requests over several, each with its jar and proxy, if it has a size.
	Sessions session.Config
	// Cache keeps responses and answers from them, if it names a folder.
	Cache cache.Config
	// Render has the browser for the requests that ask for one.
	Render Rendering

	Download []middleware.Download // around the built-in download middleware
	Wire     []middleware.Download // inside it, around each exchange with a host
	Spider   []middleware.Spider   // around the built-in spider middleware

	// Changes, if set, gives only the items that differ from those of the job's last run. It needs a durable Frontier.
	Changes *Changes
	// StayOpen makes a crawl that has nothing left to do wait for [Engine.Add], until Drain or Stop is called.
	StayOpen bool

	Frontier frontier.Frontier // for this engine alone; in memory if nil
	Hooks    Hooks
	Logger   *slog.Logger // silent if nil
}

// Hosts is the limits and the learnt pace of hosts, for engines to share.
type Hosts struct {
	paces *throttle.Hosts
	gate  *frontier.Gate
}

// NewHosts returns host limits by the PerHost, Delay, Jitter, MaxOutage and HostLimits of config.
func NewHosts(config Config) *Hosts {
	limits := throttle.Config{
		PerHost: config.PerHost, Delay: config.Delay, Jitter: config.Jitter, MaxOutage: config.MaxOutage,
		Overrides: config.HostLimits,
	}
	return &Hosts{paces: throttle.New(limits), gate: frontier.NewGate()}
}

// WithDefaults returns the settings that are in force for c.
func (c Config) WithDefaults() Config {
	c.Concurrency = cmp.Or(c.Concurrency, 256)
	c.PerAddress = cmp.Or(c.PerAddress, 32)
	c.ConcurrentItems = cmp.Or(c.ConcurrentItems, 100)
	c.ResponseBudget = cmp.Or(c.ResponseBudget, 32<<20)
	c.PerHost = cmp.Or(c.PerHost, throttle.DefaultPerHost)
	c.Jitter = cmp.Or(c.Jitter, throttle.DefaultJitter)
	c.MaxOutage = cmp.Or(c.MaxOutage, throttle.DefaultMaxOutage)
	c.Retries = cmp.Or(c.Retries, middleware.DefaultRetries)
	c.UserAgent = cmp.Or(c.UserAgent, "Trawl/"+version.Number)
	c.MaxSize = cmp.Or(c.MaxSize, middleware.DefaultMaxSize)
	c.RobotsToken = cmp.Or(c.RobotsToken, middleware.DefaultRobotsToken)
	c.HTTP.IdleTimeout = cmp.Or(c.HTTP.IdleTimeout, download.DefaultIdleTimeout)
	c.HTTP.Timeout = cmp.Or(c.HTTP.Timeout, download.DefaultTimeout)
	return c
}

// withParts adds the parts that the caller has left to the engine.
func (c Config) withParts() Config {
	c.Download, c.Wire = isolated(c.Download), isolated(c.Wire)
	if c.Hosts == nil {
		c.Hosts = NewHosts(c)
	}
	if c.Frontier == nil {
		c.Frontier = frontier.NewMemory()
	}
	if c.Changes != nil {
		c = c.revalidating()
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if most := transport.MaxDownloads(); c.Concurrency > most {
		c.Logger.Info("concurrency lowered to fit the limit on open files; see ulimit -n", "concurrency", most)
		c.Concurrency = most
	}
	return c
}

func (c *Config) check() error {
	for name, value := range map[string]int64{
		"Concurrency": int64(c.Concurrency), "PerAddress": int64(c.PerAddress), "PerHost": int64(c.PerHost),
		"ConcurrentItems": int64(c.ConcurrentItems), "ResponseBudget": c.ResponseBudget, "Delay": int64(c.Delay),
		"MaxPages": c.MaxPages, "MaxItems": c.MaxItems, "MaxTime": int64(c.MaxTime), "MaxSize": c.MaxSize,
		"MaxOutage": int64(c.MaxOutage), "MaxErrors": c.MaxErrors,
	} {
		if value < 0 {
			return fmt.Errorf("Config.%s is negative; leave it zero for the default", name)
		}
	}
	if _, ok := c.Frontier.(frontier.Scanner); c.Changes != nil && !ok {
		return errors.New("Config.Changes needs a job that is kept; set Config.Frontier to one on disk or in Redis")
	}
	if !(c.Tolerate >= 0 && c.Tolerate <= 1) {
		return fmt.Errorf("Config.Tolerate is %v; give a share from 0 to 1", c.Tolerate)
	}
	return nil
}

func (c *Config) retries() int { return max(c.Retries, 0) }

func (c *Config) order() frontier.Order {
	switch {
	case c.MaxDepth != 0:
		return frontier.LevelByLevel
	case c.BreadthFirst:
		return frontier.BreadthFirst
	default:
		return frontier.DepthFirst
	}
}
