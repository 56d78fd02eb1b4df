package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine/frontier"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run spiders as jobs behind an HTTP API, with a dashboard",
		Long: "Take jobs over HTTP and run them. With --state DIR they are kept, and go on after a restart.\n" +
			"Every call needs the bearer token: " + tokenVar + ", or else one that is made and printed.",
		Example: "  " + a.name + ` serve --state jobs
  curl -H "Authorization: Bearer $CRAWL_TOKEN" 127.0.0.1:6800/api/jobs \
    -d '{"spider": "site", "args": {"url": "https://example.com/"}}'`,
		Args: cobra.NoArgs,
	}
	used := a.settingsOf(a.downloading(), "state", "listen", "max-jobs")
	return a.withSettings(cmd, used, func([]string) error { return a.serve() })
}

func (a *app) serve() (err error) {
	if a.isTool {
		a.preferBreadthFirst()
	}
	p, err := a.newPlan(nil, a.downloading()...)
	defer func() { err = errors.Join(err, p.close()) }()
	if err != nil {
		return err
	}
	config, err := a.serviceConfig(p)
	if err != nil {
		return err
	}
	server, err := a.listen(servePort)
	if err != nil {
		return err
	}
	p.cleanup = append(p.cleanup, server.close)
	config.Token = server.token
	jobs, err := service.New(config)
	if errors.As(err, new(*service.ConfigError)) {
		return usage(err)
	} else if err != nil {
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

func (a *app) serviceConfig(p *plan) (service.Config, error) {
	config := service.Config{
		Dir: a.state.place, Frontier: a.state.newJob, MaxRunning: a.dashboard.maxJobs, Engine: p.config,
		For: a.spiderConfigs(p), Formats: a.output.options.Formats,
	}
	for _, recipe := range a.spiders {
		config.Spiders = append(config.Spiders, a.withSecrets(recipe))
	}
	switch {
	case config.Dir == "":
		return config, nil
	case isRedis(config.Dir):
		return config, usage(errors.New("serve keeps its jobs in a folder, not in Redis; give --state DIR"))
	}
	_, err := a.state.inFolder(frontier.Runs{})
	return config, err
}
