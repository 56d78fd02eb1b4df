package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type dashboardTopic struct{}

func (*dashboardTopic) define(*app, *pflag.FlagSet) {}

func (*dashboardTopic) apply(*app, *plan) error  { return nil }
func (a *app) serviceCommands() []*cobra.Command { return nil }
