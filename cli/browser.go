package cli

import (
	"github.com/spf13/pflag"
)

type browserTopic struct{}

func (*browserTopic) define(*app, *pflag.FlagSet) {}

func (*browserTopic) apply(*app, *plan) error { return nil }
