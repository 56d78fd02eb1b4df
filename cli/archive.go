package cli

import (
	"github.com/spf13/pflag"
)

type archiveTopic struct{}

func (*archiveTopic) define(*app, *pflag.FlagSet) {}

func (*archiveTopic) apply(*app, *plan) error { return nil }
