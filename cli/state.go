package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type stateTopic struct{}

func (*stateTopic) define(*app, *pflag.FlagSet) {}

func (*stateTopic) apply(*app, *plan) error    { return nil }
func (a *app) stateCommands() []*cobra.Command { return nil }
