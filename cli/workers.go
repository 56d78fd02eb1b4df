package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type workersTopic struct{}

func (*workersTopic) define(*app, *pflag.FlagSet) {}

func (*workersTopic) apply(*app, *plan) error   { return nil }
func (a *app) workerCommands() []*cobra.Command { return nil }
