package cli

import "github.com/spf13/pflag"

// paceTopic is how hosts are treated.
type paceTopic struct{}

func (*paceTopic) define(a *app, flags *pflag.FlagSet) {
	c := &a.config
	flags.Var(count(&c.PerHost, 1), "per-host", "downloads in flight from one host")
	flags.Var(count(&c.PerAddress, 1), "per-address", "downloads in flight from the hosts that share an address")
	flags.Var(duration(&c.Delay), "delay", "the least time between two requests to one host")
	flags.Var(countOrNone(&c.Retries), "retries", "tries after the first")
	flags.BoolVar(&c.IgnoreRobots, "ignore-robots", c.IgnoreRobots, "do not read robots.txt")
}

func (*paceTopic) apply(*app, *plan) error { return nil }
