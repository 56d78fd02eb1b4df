package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cli/service"
)

// MCP adds the command that gives agents the spiders as tools. Pass mcp.Serve.
func MCP(serve func(ctx context.Context, config service.Config, in io.Reader, out io.Writer) error) Option {
	return command(func(a *app) *cobra.Command {
		cmd := &cobra.Command{
			Use:   "mcp",
			Short: "Give an AI agent the tools scrape, crawl, check and suggest, and the spiders",
			Long: "Speak the Model Context Protocol on standard input and output. Private addresses are refused,\n" +
				"unless --allow-private or --allow-address lets them through.",
			Args: cobra.NoArgs,
		}
		return a.withSettings(cmd, a.settingsOf(a.downloading(), "max-jobs"), func([]string) error {
			return a.withService(func(_ *plan, config service.Config) error {
				return serve(a.interrupted, config, a.stdin, a.stdout)
			})
		})
	})
}
