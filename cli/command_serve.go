package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

const webhookSecretVar = "CRAWL_WEBHOOK_SECRET"

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run spiders as jobs behind an HTTP API, with a dashboard",
		Long: "Take jobs and schedules over HTTP and run them. With --state DIR they are kept, and go on after a restart.\n" +
			"Every call needs the bearer token: " + tokenVar + ", or else one that is made and printed.",
		Example: "  " + a.name + ` serve --state jobs
  curl -H "Authorization: Bearer $CRAWL_TOKEN" 127.0.0.1:6800/api/jobs \
    -d '{"spider": "site", "args": {"url": "https://example.com/"}}'`,
		Args: cobra.NoArgs,
	}
	used := a.settingsOf(append(a.downloading(), &a.service), "state", "listen", "max-jobs", "table", "key")
	return a.withSettings(cmd, used, func([]string) error { return a.withService(a.serve, &a.service) })
}

// withService calls run with the settings of a service that keeps no jobs.
func (a *app) withService(run func(*plan, service.Config) error, topics ...topic) (err error) {
	if a.isTool {
		a.preferBreadthFirst()
	}
	p, err := a.newPlan(nil, append(a.downloading(), topics...)...)
	defer func() { err = errors.Join(err, p.close()) }()
	if err != nil {
		return err
	}
	if err = run(p, a.serviceConfig(p)); errors.As(err, new(*service.ConfigError)) {
		return usage(err)
	}
	return err
}

func (a *app) serve(p *plan, config service.Config) error {
	if err := a.keepJobs(&config); err != nil {
		return err
	}
	server, err := a.listen(servePort)
	if err != nil {
		return err
	}
	p.cleanup = append(p.cleanup, server.close)
	config.Token = server.token
	jobs, err := service.New(config)
	if err != nil {
		return err
	}
	p.cleanup = append(p.cleanup, jobs.Close)

	server.start(a, jobs)
	if server.made {
		fmt.Fprintf(a.console, "That URL ends in the API's bearer token. To choose your own, set %s.\n", tokenVar)
	}
	if config.Dir == "" {
		fmt.Fprintln(a.console, "Jobs and their items last until this server stops. To keep them, add --state DIR.")
	}
	if len(config.Engine.Header) > 0 {
		a.log.Warn("a job with arguments may start at any host, so it gets no --header that could be a secret; " +
			"--auth and --bearer name their host")
	}
	select {
	case <-a.interrupted.Done():
	case <-server.ended:
	}
	return nil
}

func (a *app) serviceConfig(p *plan) service.Config {
	config := service.Config{
		MaxRunning: a.dashboard.maxJobs, Engine: p.config, For: a.spiderConfigs(p),
		Outputs: a.service.outputs, Formats: a.output.options.Formats,
		Keep: a.service.keep, WebhookSecret: strings.TrimSpace(a.getenv(webhookSecretVar)),
	}
	for _, recipe := range a.spiders {
		if slices.ContainsFunc(recipe.Params(), func(p spider.Param) bool { return p.Env != "" }) {
			recipe = a.withSecrets(recipe)
		}
		config.Spiders = append(config.Spiders, recipe)
	}
	return config
}

func (a *app) keepJobs(config *service.Config) error {
	config.Dir, config.Frontier = a.state.place, a.state.newJob
	switch {
	case config.Dir == "":
		return nil
	case isRedis(config.Dir):
		return usage(errors.New("serve keeps its jobs in a folder, not in Redis; give --state DIR"))
	}
	_, err := a.state.inFolder(frontier.Runs{})
	return err
}
