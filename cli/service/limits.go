package service

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/header"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// Limits say how far and how fast a job goes, within the server's limits. They count over all of its runs.
type Limits struct {
	MaxPages int64    `json:"max_pages,omitempty"`
	MaxItems int64    `json:"max_items,omitempty"`
	MaxTime  Duration `json:"max_time,omitempty"`
	Depth    *int64   `json:"depth,omitempty"`
	// Delay and PerHost hold for this job's downloads, beside the server's for all jobs together.
	Delay   Duration `json:"delay,omitempty"`
	PerHost int64    `json:"per_host,omitempty"`
	// AlwaysFollow adds to the server's [engine.Config.AlwaysFollow].
	AlwaysFollow []string `json:"always_follow,omitempty"`
}

// A Duration is text such as "90s" in JSON, or a number of seconds.
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (d *Duration) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `" `)
	if text == "null" {
		return nil
	} else if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil {
		return &json.UnmarshalTypeError{Value: text, Type: reflect.TypeFor[Duration]()} // which is told its member
	}
	*d = Duration(parsed)
	return nil
}

// settingsFor returns the server's settings as they hold for one job.
func (c *Config) settingsFor(job *Job, recipe spider.Recipe) (engine.Config, error) {
	if file, ok := recipe.(*fileRecipe); ok {
		job = file.applyTo(*job)
	}
	config := c.Engine
	if c.For != nil && recipe != nil && job.SpiderFile == "" {
		if own, ok, err := c.For(job.Spider, job.Args); err != nil {
			return config, invalid(job.blame(err), "%w", err)
		} else if ok {
			config = own
		}
	}
	config.AllowStartHosts = false
	if len(job.Args) > 0 || job.SpiderFile != "" { // any argument may choose a host
		withholdSecrets(&config)
	}
	if job.Render && config.Render.Browser == nil {
		return config, invalid("render", "this server has no browser, so a job cannot have render")
	} else if job.Render && config.Render.All == nil {
		config.Render.All = &spider.Render{}
	}
	return config, cmp.Or(
		lower("max_pages", &config.MaxPages, job.Limits.MaxPages),
		lower("max_items", &config.MaxItems, job.Limits.MaxItems),
		lower("max_time", &config.MaxTime, time.Duration(job.Limits.MaxTime)),
		lowerDepth(&config.MaxDepth, job.Limits.Depth),
		alsoFollow(&config.AlwaysFollow, job.Limits.AlwaysFollow),
		c.slowDown(&config, time.Duration(job.Limits.Delay), job.Limits.PerHost),
	)
}

func (c *Config) hasOwnSettings(job *Job) bool {
	if c.For == nil {
		return false
	}
	_, has, _ := c.For(job.Spider, job.Args) // settingsFor has the error
	return has
}

// slowDown gives a job the server's hosts, and within their limits the gentlest pace that it or its spider asks for.
func (c *Config) slowDown(config *engine.Config, delay time.Duration, perHost int64) error {
	server := c.Engine.WithDefaults()
	most := int64(server.PerHost)
	switch err := lower("per_host", &most, perHost); {
	case err != nil:
		return err
	case delay < 0:
		return invalid("delay", "delay is negative")
	case delay > 0 && delay < server.Delay:
		return invalid("delay", "delay is %v, and this server allows no less than %v", delay, server.Delay)
	}
	quota := throttle.Limit{PerHost: int(perHost), Delay: delay}
	keepTo := func(own, shared throttle.Limit) {
		if own.Delay != shared.Delay {
			quota.Delay = max(quota.Delay, own.Delay)
		}
		if own.PerHost != shared.PerHost && own.PerHost > 0 {
			quota.PerHost = min(cmp.Or(quota.PerHost, own.PerHost), own.PerHost)
		}
	}
	keepTo(throttle.Limit{PerHost: config.PerHost, Delay: config.Delay},
		throttle.Limit{PerHost: c.Engine.PerHost, Delay: server.Delay})
	for host, limit := range config.HostLimits {
		keepTo(limit, server.HostLimits[host])
	}
	if config.Hosts = server.Hosts; quota != (throttle.Limit{}) {
		config.Hosts = server.Hosts.Within(quota)
	}
	return nil
}

// withholdSecrets keeps a caller from having the server's headers sent to a host of the caller's choice, or the
// credentials for a host sent there unencrypted.
func withholdSecrets(config *engine.Config) {
	all, credentials := config.Header, config.Credentials
	config.Header, config.Credentials = http.Header{}, nil
	for name, values := range all {
		if name = http.CanonicalHeaderKey(name); header.IsHarmless(name) {
			config.Header[name] = values
		}
	}
	for _, credential := range credentials {
		if !strings.Contains(credential.Host, "://") {
			credential.Host = "https://" + credential.Host
		}
		config.Credentials = append(config.Credentials, credential)
	}
}

// lower sets a limit, where zero is none, to what is asked.
func lower[N ~int64](name string, limit *N, asked N) error {
	switch {
	case asked < 0:
		return invalid(name, "%s is negative", name)
	case *limit > 0 && asked > *limit:
		return invalid(name, "%s is %v, and this server allows at most %v", name, asked, *limit)
	case asked > 0:
		*limit = asked
	}
	return nil
}

func lowerDepth(limit *int, asked *int64) error {
	switch most := int64(max(*limit, 0)); {
	case asked == nil:
	case *asked < 0:
		return invalid("depth", "depth is negative")
	case *limit != 0 && *asked > most:
		return invalid("depth", "depth is %d, and this server allows at most %d", *asked, most)
	case *asked == 0:
		*limit = engine.None
	default:
		*limit = int(*asked)
	}
	return nil
}

func alsoFollow(patterns *[]string, asked []string) error {
	for _, pattern := range asked {
		if _, err := regexp.Compile(pattern); err != nil {
			return invalid("always_follow", "always_follow: %w", err)
		}
	}
	*patterns = slices.Concat(*patterns, asked)
	return nil
}
