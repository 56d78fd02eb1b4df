package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// foreignFlags has what to type here for the flags of wget and curl, and for the flags and settings of Scrapy.
var foreignFlags = map[string]string{
	"wait w DOWNLOAD_DELAY":                "--delay",
	"random-wait RANDOMIZE_DOWNLOAD_DELAY": "--delay with --jitter",
	"rate limit-rate":                      "--delay or --per-host",
	"recursive r mirror m":                 "crawl site, which follows links unless --depth is 0",
	"level l DEPTH_LIMIT":                  "--depth",
	"tries retry RETRY_TIMES":              "--retries",
	"input-file i":                         "--urls",
	"accept-regex include-directories":     "--allow",
	"reject-regex exclude-directories":     "--deny",
	"n":                                    "--no-parent", // as in -np
	"page-requisites p":                    "--warc with --assets",
	"warc-file":                            "--warc",
	"spider":                               "crawl check",
	"continue c JOBDIR":                    "--state",
	"timestamping N":                       "--cache with --revalidate, or --state with --changes",
	"e ROBOTSTXT_OBEY":                     "--ignore-robots",
	"U A USER_AGENT":                       "--user-agent",
	"H referer DEFAULT_REQUEST_HEADERS":    "--header",
	"u user password http-user":            "--auth",
	"oauth2-bearer":                        "--bearer",
	"b cookie load-cookies":                "--cookies",
	"d data json X request post-data":      "a spider file, whose form or json makes a POST",
	"x":                                    "--proxy",
	"k insecure no-check-certificate":      "--ca with the site's certificate, since checks cannot be turned off",
	"cacert ca-certificate":                "--ca",
	"L location compressed":                "no flag: redirects are followed, and answers decompressed",
	"I head include":                       "crawl fetch --headers",
	"T read-timeout connect-timeout":       "--idle-timeout",
	"DOWNLOAD_TIMEOUT":                     "--timeout",
	"max-filesize DOWNLOAD_MAXSIZE":        "--max-size",
	"silent nolog loglevel LOG_LEVEL":      "--quiet or --verbose",
	"logfile LOG_FILE":                     "2> FILE",
	"output-document overwrite-output":     "-O",
	"t":                                    "--retries, or -o FILE:FORMAT for a format",
	"s set":                                "a flag for each of Scrapy's settings, or --quiet for curl's -s",
	"CONCURRENT_REQUESTS":                  "--concurrency",
	"CONCURRENT_REQUESTS_PER_DOMAIN":       "--per-host",
	"CONCURRENT_ITEMS":                     "--concurrent-items",
	"CLOSESPIDER_PAGECOUNT":                "--max-pages",
	"CLOSESPIDER_ITEMCOUNT":                "--max-items",
	"CLOSESPIDER_TIMEOUT":                  "--max-time",
	"HTTPCACHE_ENABLED":                    "--cache",
}

func ourNameFor(foreign string) string {
	for names, ours := range foreignFlags {
		if slices.Contains(strings.Fields(names), foreign) {
			return ours
		}
	}
	return ""
}

// explainFlagError rewords pflag's errors that do not name the fix.
func (a *app) explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return explainValue(invalid)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name, isShort := unknown.GetSpecifiedName(), unknown.GetSpecifiedShortnames() != ""
	if isShort { // without the rest, which may be a password, as in -uNAME:PASSWORD
		err = fmt.Errorf("unknown flag: -%s", name)
	}
	if i := slices.IndexFunc(a.args, func(arg string) bool { return arg == "-s" || arg == "--set" }); i >= 0 && i+1 < len(a.args) {
		if setting, _, _ := strings.Cut(a.args[i+1], "="); (name == "s" || name == "set") && ourNameFor(setting) != "" {
			name = setting
		}
	}
	if ours := ourNameFor(name); ours != "" {
		return fmt.Errorf("%w; try %s", err, ours)
	}
	if likely := similarFlags(cmd, name); likely != nil && !isShort {
		return fmt.Errorf("%w; try %s", err, strings.Join(likely, " or "))
	}
	return err
}

func explainValue(invalid *pflag.InvalidValueError) error {
	flag := invalid.GetFlag()
	switch {
	case errors.Is(invalid, errRepeated): // without the value, which may hold a password
		return fmt.Errorf("--%s %w", flag.Name, errRepeated)
	case flag.Value.Type() != "bool":
		return invalid
	case flag.Name == "render":
		return fmt.Errorf("--render takes no value but auto, and not %q", invalid.GetValue())
	}
	err := fmt.Errorf("--%s is a switch and takes no value such as %q", flag.Name, invalid.GetValue())
	if ours := ourNameFor(flag.Name); ours != "" {
		return fmt.Errorf("%w; try %s", err, ours)
	}
	return err
}

// similarFlags returns the flags that share most words with a name.
func similarFlags(cmd *cobra.Command, name string) (likely []string) {
	typed, best := strings.Split(settingName(name), "-"), 0.0
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		words, shared := strings.Split(flag.Name, "-"), 0.0
		for _, word := range words {
			isTyped := func(t string) bool { return strings.TrimSuffix(t, "s") == strings.TrimSuffix(word, "s") }
			if slices.ContainsFunc(typed, isTyped) {
				shared++
			}
		}
		switch score := shared / float64(len(words)+len(typed)); {
		case flag.Hidden || score == 0 || score < best:
		case score > best:
			best, likely = score, []string{"--" + flag.Name}
		default:
			likely = append(likely, "--"+flag.Name)
		}
	})
	return likely
}
