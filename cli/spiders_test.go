package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

type memberArgs struct {
	Key string `arg:"key,required"`
}

func signWith(key string) middleware.Download {
	return func(next middleware.Fetch) middleware.Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			return next.WithHeader(ctx, req, http.Header{"X-Key": {key}})
		}
	}
}

// club serves a page that tells who has asked. The spider member logs in and signs; guest does neither.
func club(t *testing.T) (url string, member, guest Option) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "user", Value: "ann"})
		}
		fmt.Fprintf(w, "<h1>%s|%s|%s</h1>", r.Header.Get("Cookie"), r.Header.Get("X-Key"), r.UserAgent())
	}))
	t.Cleanup(server.Close)
	recipe := spider.WithArgs("member", func(memberArgs) (*spider.Spider[map[string]string], error) {
		return spider.New("member", product{}).StartAt(server.URL).OnOpen(func(ctx context.Context) error {
			_, err := spider.Fetch(ctx, spider.Request{URL: server.URL + "/login"})
			return err
		}), nil
	})
	member = Options(Spiders(recipe), Config(engine.Config{UserAgent: "all"}),
		For("member", func(args memberArgs, c *engine.Config) {
			c.UserAgent, c.Delay, c.RetryStatus = "own", time.Millisecond, []int{404}
			c.Download = append(c.Download, signWith(args.Key))
		}))
	return server.URL, member, Spiders(spider.New("guest", product{}).StartAt(server.URL))
}

func TestEachSpiderHasItsSettingsAndLogInUnderEveryCommand(t *testing.T) {
	t.Parallel()
	url, member, guest := club(t)
	for args, want := range map[string]string{
		"member -a key=k":                                        "user=ann|k|own",
		"member -a key=k --user-agent all":                       "user=ann|k|all",
		"CRAWL_USER_AGENT=env member -a key=k":                   "user=ann|k|env",
		"member -a key=k --sessions 2":                           "user=ann|k|own",
		"member -a key=k --no-cookies":                           `"|k|own`,
		"guest":                                                  "||all",
		"parse URL --spider member -a key=k":                     "user=ann|k|own",
		"fetch URL --spider member -a key=k":                     "user=ann|k|own",
		"fetch URL --spider guest":                               "||all",
		"fetch URL":                                              "||all",
		"shell URL --spider member -a key=k":                     "200 " + url,
		"config --spider member -a key=k":                        `# user-agent = "own" # the spider`,
		"config --spider member -a key=k --delay 0":              `delay = 0 # flag`,
		"config --spider member -a key=k --retry-status 410,403": `retry-status = ["410", "403"] # flag`,
	} {
		got := runCLI(t, Options(member, guest), strings.Fields(strings.ReplaceAll(args, "URL", url))...)
		assert.Equal(t, exitOK, got.code, "%s: %s", args, got.stderr)
		assert.Contains(t, strings.Join(strings.Fields(got.stdout), " "), want, args)
	}
}

func TestFetchActsAsTheOnlySpiderIfItCan(t *testing.T) {
	t.Parallel()
	url, member, _ := club(t)
	assert.Contains(t, runCLI(t, member, "fetch", url, "-a", "key=k").stdout, "user=ann|k|own")
	assert.Contains(t, runCLI(t, member, "CRAWL_ARG=key=k", "fetch", url).stdout, "user=ann|k|own")
	assert.Contains(t, runCLI(t, member, "CRAWL_ARG=key=k", "fetch", url, "--spider", "none").stdout, "||all")
	got := runCLI(t, member, "fetch", url)
	assert.Contains(t, got.stdout, "||all")
	assert.Contains(t, got.stderr, "pass -a key=VALUE")
	assert.Equal(t, exitUsage, runCLI(t, member, "fetch", url, "--spider", "member").code)
}

func TestASpidersCacheModeHoldsUnlessOverruled(t *testing.T) {
	t.Parallel()
	_, _, guest := club(t)
	offline := For("guest", func(_ struct{}, c *engine.Config) { c.Cache = cache.Config{Dir: t.TempDir(), Mode: cache.Offline} })
	assert.NotEqual(t, exitOK, runCLI(t, Options(guest, offline)).code)
	assert.Equal(t, exitOK, runCLI(t, Options(guest, offline), "--offline=false").code)
}

func TestTheJobsOfAServerShareNoSpidersSettings(t *testing.T) {
	t.Parallel()
	_, member, guest := club(t)
	secret := For("member", func(_ struct{}, c *engine.Config) { c.Header.Set("X-Secret", "hunter2") })
	probe := command(func(a *app) *cobra.Command {
		return a.withSettings(&cobra.Command{Use: "probe"}, a.pageSettings(), func([]string) error {
			server, err := a.newPlan(nil, a.downloading()...)
			require.NoError(t, err)
			configOf := a.spiderConfigs(server)
			for range 2 {
				config, own, err := configOf("member", spider.Args{"key": {"k"}})
				require.NoError(t, err)
				assert.True(t, own)
				assert.Equal(t, []any{"own", time.Second, "de", 1},
					[]any{config.UserAgent, config.Delay, config.Header.Get("Accept-Language"), len(config.Download)})
			}
			_, own, err := configOf("guest", nil)
			assert.False(t, own)
			return errors.Join(err, server.close())
		})
	})
	got := runCLI(t, Options(member, guest, secret, probe), "probe", "--delay", "1s", "--header", "Accept-Language: de")
	assert.Equal(t, exitOK, got.code, got.stderr)
	assert.Equal(t, 1, strings.Count(got.stderr, "spider=member header=X-Secret"), "the service withholds it")
	assert.NotContains(t, got.stderr, "hunter2")
}

func TestMistakesInOptionsAndSessionsAreRefused(t *testing.T) {
	t.Parallel()
	_, _, guest := club(t)
	for want, c := range map[string]struct {
		option Option
		args   string
	}{
		`cli.For("gust") names no spider`: {For("gust", func(struct{}, *engine.Config) {}), ""},
		"takes a cli.memberArgs":          {For("guest", func(memberArgs, *engine.Config) {}), ""},
		"two spiders are named guest":     {guest, "list"},
		"add --sessions N":                {Options(), "--session-uses 3"},
		"need a cache":                    {Options(), "--cache-expiry 1h"},
		"status 302 is never retried":     {Options(), "--retry-status 302"},
		"statuses such as":                {Options(), "--retry-status 5xx"},
		"both to be retried and not":      {Options(), "--retry-status 404 --no-retry-status 404"},
		"cookies are turned off":          {Options(), "--no-cookies --cookies cookies.txt"},
	} {
		got := runCLI(t, Options(guest, c.option), strings.Fields(c.args)...)
		assert.Equal(t, exitUsage, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}

func TestACommandOfOnesOwn(t *testing.T) {
	t.Parallel()
	_, _, guest := club(t)
	run := func(args ...string) result {
		return runCLI(t, Options(guest, Command(&cobra.Command{
			Use: "list WHAT", Args: cobra.ExactArgs(1), PersistentPreRun: func(*cobra.Command, []string) {},
			RunE: func(cmd *cobra.Command, args []string) error {
				if args[0] != "teas" {
					return errors.New("no such list")
				}
				cmd.Println("green")
				return nil
			},
		})), args...)
	}
	assert.Equal(t, result{exitOK, "green\n", ""}, run("list", "teas"))
	assert.Equal(t, result{exitFailed, "", "crawl: no such list\n"}, run("list", "coffees"))
	assert.Equal(t, exitUsage, run("list").code)
}

func TestASinkOfOnesOwn(t *testing.T) {
	t.Parallel()
	_, _, guest := club(t)
	var written atomic.Int64
	queue := Sink("queue", func(url string, replace bool) (scraper.Sink, error) {
		if replace {
			return nil, errors.New("a queue cannot be replaced; use -o")
		}
		assert.Equal(t, "queue://broker/teas", url)
		return scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
			written.Add(int64(len(items)))
			return nil
		}), nil
	})
	got := runCLI(t, Options(guest, queue), "-o", "queue://broker/teas")
	assert.Equal(t, []any{exitOK, "", int64(1)}, []any{got.code, got.stdout, written.Load()}, got.stderr)
	assert.Equal(t, exitUsage, runCLI(t, Options(guest, queue), "-O", "queue://broker/teas").code)
}

func TestConfigHidesThePasswordOfANamedURL(t *testing.T) {
	t.Parallel()
	got := runCLI(t, nil, "CRAWL_WEBHOOK_SECRET=hunter2", "config", "-a", "db=postgres://me:hunter2@db.test/shop")
	assert.Contains(t, got.stdout, `["db=postgres://db.test/shop"]`, got.stderr)
}
