package cli

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/throttle"
)

// paceTopic is how hosts are treated.
type paceTopic struct{ perHostFor, delayFor []string }

func (t *paceTopic) define(a *app, flags *pflag.FlagSet) {
	c := &a.config
	flags.Var(count(&c.PerHost, 1), "per-host", "downloads in flight from one host")
	flags.StringArrayVar(&t.perHostFor, "per-host-for", nil,
		"another --per-host for a host:port or a domain, as `HOST=N` (repeatable)")
	flags.Var(count(&c.PerAddress, 1), "per-address", "downloads in flight from the hosts that share an address")
	flags.Var(duration(&c.Delay), "delay", "the least time between two requests to one host")
	flags.StringArrayVar(&t.delayFor, "delay-for", nil,
		"another --delay for a host:port or a domain, as `HOST=TIME` (repeatable)")
	flags.Var(zeroAsNone(share(&c.Jitter), &c.Jitter), "jitter", "the most that is added to a delay at random")
	flags.Var(countOrNone(&c.Retries), "retries", "tries after the first")
	flags.Var(statusList{&c.RetryStatus, new(bool)}, "retry-status", "also retry these statuses, such as 403,404")
	flags.Var(statusList{&c.NoRetryStatus, new(bool)}, "no-retry-status", "do not retry these statuses, such as 500")
	flags.Var(duration(&c.MaxOutage), "max-outage", "how long to wait for a host that has been well and now fails")
	flags.BoolVar(&c.IgnoreRobots, "ignore-robots", c.IgnoreRobots, "do not read robots.txt")
	flags.Var(token(&c.RobotsToken), "robots-token", "the crawler's name in robots.txt")
}

func (t *paceTopic) apply(_ *app, p *plan) error {
	p.config.MaxOutage = max(p.config.MaxOutage, time.Nanosecond) // to the engine, 0 is the default
	limits := map[string]throttle.Limit{}
	maps.Copy(limits, p.config.HostLimits)
	p.config.HostLimits = limits
	err := override(limits, "per-host-for", t.perHostFor, func(l *throttle.Limit) value { return count(&l.PerHost, 1) })
	if err != nil {
		return err
	}
	return override(limits, "delay-for", t.delayFor, func(l *throttle.Limit) value {
		return zeroAsNone(duration(&l.Delay), &l.Delay)
	})
}

// override sets one field of a host's limit for each HOST=VALUE that a flag was given.
func override(limits map[string]throttle.Limit, flag string, pairs []string, field func(*throttle.Limit) value) error {
	for _, pair := range pairs {
		name, text, found := strings.Cut(pair, "=")
		host := weburl.TypedHost(name)
		limit := limits[host]
		err := field(&limit).Set(text)
		if _, invalid := weburl.Typed(host); !found || invalid != nil {
			err = errors.New("give a host and its value, as in shop.example=2")
		}
		if err != nil {
			return usage(fmt.Errorf("--%s %q: %w", flag, pair, err))
		}
		limits[host] = limit
	}
	return nil
}

// token is a product token of RFC 9309, with digits too, as many crawlers' names have them.
func token(p *string) value {
	return value{"NAME", func() string { return *p }, func(text string) error {
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(text) {
			return errors.New("give a name of letters, hyphens and underscores, without a version")
		}
		*p = text
		return nil
	}}
}

// A statusList is a repeatable flag whose values take the place of its default.
type statusList struct {
	statuses *[]int
	given    *bool
}

func (statusList) Type() string     { return "A,B" }
func (l statusList) String() string { return strings.Join(l.GetSlice(), ",") }

func (l statusList) GetSlice() (texts []string) {
	for _, status := range *l.statuses {
		texts = append(texts, strconv.Itoa(status))
	}
	return texts
}

func (l statusList) Replace(texts []string) error {
	*l.statuses = nil
	return l.Append(strings.Join(texts, ","))
}

func (l statusList) Set(text string) error {
	if !*l.given {
		*l.statuses, *l.given = nil, true
	}
	return l.Append(text)
}

func (l statusList) Append(text string) error {
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		status, err := strconv.Atoi(word)
		if err != nil {
			return errors.New("give statuses such as 403,404")
		}
		*l.statuses = append(*l.statuses, status)
	}
	return nil
}
