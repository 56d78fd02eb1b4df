package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/internal/textfile"
	"github.com/trawl/trawl/spider/site"
)

// downloadSettings are those of "crawl site" that a spider file has no keys for.
var downloadSettings = []string{"download", "download-dir", "thumbnail"}

// isSpiderFile takes whatever is no folder for one, such as /dev/stdin, unless it is Go.
func isSpiderFile(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return strings.EqualFold(filepath.Ext(path), ".toml")
	}
	return !info.IsDir() && filepath.Ext(path) != ".go"
}

// runFile is "run" for a spider file. Its flags are parsed only now, since those after a folder are the Go spider's.
func (a *app) runFile(run *cobra.Command, args []string) error {
	cmd := &cobra.Command{
		Use:   "run FILE.toml [URL...]",
		Short: "Run a spider file, with any URLs in place of its start",
	}
	a.list.defineOn(cmd.Flags())
	a.withSettings(cmd, without(a.crawlSettings(downloadSettings...), "arg"), func(args []string) error {
		f, err := a.readSpiderFile(args[0])
		if err != nil {
			return usage(err)
		}
		a.site.shape = []string{"file=" + f.Digest()}
		return a.placeInFile(a.crawlSite(f, args[1:]), f, args[0])
	})
	run.Root().AddCommand(cmd) // for its help, and the words for a wrong flag
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(args); err != nil {
		return usage(fmt.Errorf("%w (see %s FILE.toml --help)", cmd.FlagErrorFunc()(cmd, err), cmd.CommandPath()))
	}
	if help, _ := cmd.Flags().GetBool("help"); help {
		return cmd.Help()
	} else if cmd.Flags().NArg() == 0 {
		return usage(errors.New("name the spider file"))
	}
	return cmd.RunE(cmd, cmd.Flags().Args())
}

func (a *app) readSpiderFile(path string) (*site.File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	f, err := site.Parse([]byte(text), a.getenv)
	if err == nil {
		err = a.takeSettings(f, path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	f.Name = cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return f, a.files.read("the spider file", path)
}

// takeSettings applies a spider file's settings, which give way to every other source as a Go spider's own do.
func (a *app) takeSettings(f *site.File, path string) error {
	overruled := a.overruled()
	for _, key := range slices.Sorted(maps.Keys(f.Settings)) {
		var err error
		switch name := settingName(key); {
		case slices.Contains(a.names[&a.site], name) && !slices.Contains(downloadSettings, name):
			err = errors.New("a spider file says this by its own keys, outside of settings")
		case name == "config", name == "arg", name == "browser": // a file from someone else must not choose a program
			err = errors.New("a spider file cannot set this")
		case !overruled[name]:
			err = a.set(key, path, textsOf(f.Settings[key], pairSeparator(name)))
		}
		if err != nil {
			return f.SettingError(key, err)
		}
	}
	return nil
}

// placeInFile adds the line to an error in a setting that a spider file has made, and that has shown only beside others.
func (a *app) placeInFile(err error, f *site.File, path string) error {
	if exitCode(err) != exitUsage {
		return err
	}
	words := strings.FieldsFunc(err.Error(), func(r rune) bool { return strings.ContainsRune(" :;,", r) })
	for _, key := range slices.Sorted(maps.Keys(f.Settings)) {
		if name := settingName(key); a.sources[name] == path && slices.Contains(words, "--"+name) {
			return fmt.Errorf("%s %w", path, f.SettingError(key, err))
		}
	}
	return err
}
