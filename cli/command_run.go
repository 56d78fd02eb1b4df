package cli

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run FILE.toml [URL...] | DIR [COMMAND] [flags]",
		Short: "Run a spider file, or build the Go spider in a folder and run it",
		Long: "Run a spider file, with any URLs in place of its start; run FILE.toml --help lists the flags.\n\n" +
			"Or build the Go spider in DIR and run it. Everything else goes to the spider, which has the flags of\n" +
			"every crawl and the commands list, fetch, parse, shell, config, status and so on. It reads\n" +
			"DIR/crawl.toml if the current folder has none.",
		Example: `  crawl run shop.toml -O books.csv
  crawl run shop -o books.csv
  crawl run shop parse https://shop.example/p/7 --callback Product`,
		SuggestFor:         []string{"crawl", "runspider"},
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			i := firstOperand(a.settings, args)
			if i < 0 && (slices.Contains(args, "--help") || slices.Contains(args, "-h")) {
				return cmd.Help()
			} else if i < 0 {
				return usage(fmt.Errorf("name a spider file or the spider's folder, as in: %s run .", a.name))
			}
			dir := args[i]
			if isSpiderFile(dir) {
				return a.runFile(cmd, args)
			}
			binary, err := a.buildSpider(dir)
			if err != nil {
				return err
			}
			environ, own := a.environ, filepath.Join(dir, configName)
			if a.getenv(envPrefix+"CONFIG") == "" && !exists(configName) && exists(own) {
				environ = append(slices.Clone(environ), envPrefix+"CONFIG="+own)
			}
			return become(binary, slices.Delete(args, i, i+1), environ)
		},
	}
}

// firstOperand returns the index of the first argument that is neither a flag nor a flag's value, or -1.
func firstOperand(flags *pflag.FlagSet, args []string) int {
	for i := 0; i < len(args); i++ {
		var flag *pflag.Flag
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "--"):
			flag = flags.Lookup(arg[2:])
		case len(arg) == 2 && arg[0] == '-':
			flag = flags.ShorthandLookup(arg[1:])
		case !strings.HasPrefix(arg, "-"):
			return i
		}
		if flag != nil && flag.NoOptDefVal == "" {
			i++
		}
	}
	return -1
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// buildSpider keeps the binary in the user's cache, where go leaves it alone until the source changes.
func (a *app) buildSpider(dir string) (binary string, err error) {
	entries, _ := os.ReadDir(dir) // whatever the trouble, there is no Go file to be had
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return "", usage(fmt.Errorf("%s is not a folder with Go files; make a spider with: %s new NAME", dir, a.name))
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the spider's binary: %w", err)
	}
	cache = filepath.Join(cache, "trawl", fmt.Sprintf("%.8x", sha256.Sum256([]byte(absolute))))
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	// Workers that start together must not run a binary that another is still writing.
	lock := flock.New(filepath.Join(cache, ".lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(a.interrupted, 20*time.Millisecond); err != nil {
		return "", err
	}
	binary = filepath.Join(cache, filepath.Base(absolute)+executableSuffix)
	// As in "go run": the package must be main, and the binary has no symbols, which halves the linker's work.
	args := []string{"build", "-buildmode=exe", "-buildvcs=false", "-o", binary}
	if !strings.Contains(a.getenv("GOFLAGS"), "-ldflags") {
		args = append(args, "-ldflags=-s -w")
	}
	if err := a.goCommand(dir, args...); err != nil {
		return "", fmt.Errorf("build %s: %w", dir, err)
	}
	return binary, nil
}

func (a *app) goCommand(dir string, args ...string) error {
	cmd := exec.CommandContext(a.interrupted, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, a.stderr, a.stderr
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("go is not on the PATH; install it from https://go.dev/dl/")
	}
	return err
}
