// Package cli is the command line, as a library, so that every spider's binary has all the commands.
//
// It is the only package that reads the environment or handles signals. Parts with heavy dependencies come as
// options, which package extras lists.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// Main runs the command line of a spider's own binary, and exits. Without a command, that runs the spider.
func Main(s spider.Recipe, options ...Option) {
	exit(func(a *app) { a.spiders = append(a.spiders, s) }, Options(options...))
}

// Tool runs the command line of the crawl command, which has no spider of its own, and exits.
func Tool(options ...Option) {
	exit(func(a *app) { a.isTool = true }, Options(options...))
}

// An Option adds something to the command line.
type Option func(*app)

// Options joins options into one.
func Options(options ...Option) Option {
	return func(a *app) {
		for _, option := range options {
			option(a)
		}
	}
}

// Spiders adds further spiders. The one to run is then named as the first argument.
func Spiders(spiders ...spider.Recipe) Option {
	return func(a *app) { a.spiders = append(a.spiders, spiders...) }
}

// Config sets what the settings are before crawl.toml, the environment and the flags have their say.
func Config(config engine.Config) Option { return func(a *app) { a.config = config } }

// A process is what the command line sees of the world.
type process struct {
	name           string
	args           []string
	environ        []string
	stdin          io.Reader
	stdout, stderr io.Writer
	// interrupted ends at the first Ctrl-C or SIGTERM.
	interrupted context.Context
}

func (p *process) getenv(name string) string {
	for _, pair := range p.environ {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// An app is one run of the command line.
type app struct {
	process
	topics
	isTool  bool
	spiders []spider.Recipe
	demo    *demo

	commands  []func(*app) *cobra.Command // from options
	perSpider perSpider

	list      urlList
	downloads downloadFlags

	config     engine.Config
	settings   *pflag.FlagSet     // the one definition of each setting
	names      map[topic][]string // of each topic's settings
	sources    map[string]string  // for each setting that is not at its default, where it was set
	configFile string
	files      namedFiles
	out        *checkedWriter // standard output, for all but feeds
	console    *console
	log        *slog.Logger
}

func exit(options ...Option) {
	p := process{
		name: filepath.Base(os.Args[0]), args: os.Args[1:], environ: os.Environ(),
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
	}
	p.interrupted = watchSignals(p.stderr)
	var code int
	withRoomyHeap(p.getenv, func() { code = p.run(options...) })
	os.Exit(code)
}

// run returns the exit code.
func (p process) run(options ...Option) int {
	a := &app{process: p, out: &checkedWriter{w: p.stdout}, console: newConsole(p.stderr)}
	Options(options...)(a)
	a.log = slog.New(slog.NewTextHandler(a.console, &slog.HandlerOptions{Level: &a.report.level}))
	a.defineSettings()

	root := a.rootCommand()
	root.SetArgs(append([]string{}, p.args...)) // cobra takes nil to mean os.Args
	root.SetIn(p.stdin)
	root.SetErr(p.stderr)
	started := false // until then, any error is in what was typed
	onStart(root, func() { started = true })
	if err := a.checkOptions(); err != nil {
		fmt.Fprintf(a.console, "%s: %s\n", p.name, err)
		return exitUsage
	}
	cmd, err := root.ExecuteContextC(p.interrupted)
	if err != nil && !started {
		what := strings.NewReplacer("\n\nDid you mean this?\n\t", "; try ", "\n\t", " or ").Replace(err.Error())
		err = usage(fmt.Errorf("%s (see %s --help)", strings.TrimSpace(what), cmd.CommandPath()))
	}
	err = cmp.Or(err, a.out.err)

	if err != nil && (p.interrupted.Err() == nil || !errors.Is(err, context.Canceled)) {
		fmt.Fprintf(a.console, "%s: %s\n", p.name, oneLine(weburl.HideSecrets(err.Error())))
	}
	if p.interrupted.Err() != nil && exitCode(err) != exitUsage {
		return exitInterrupted
	}
	return exitCode(err)
}
