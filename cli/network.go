package cli

import "github.com/spf13/pflag"

// networkTopic is how hosts are reached.
type networkTopic struct{}

func (*networkTopic) define(a *app, flags *pflag.FlagSet) {
	c := &a.config
	flags.StringVar(&c.UserAgent, "user-agent", c.UserAgent, "the User-Agent header")
	flags.BoolVar(&c.AllowPrivate, "allow-private", c.AllowPrivate, "reach private addresses besides the start hosts")
}

func (*networkTopic) apply(*app, *plan) error { return nil }
