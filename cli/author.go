package cli

import "github.com/spf13/cobra"

func (a *app) authorCommands() []*cobra.Command { return nil }
