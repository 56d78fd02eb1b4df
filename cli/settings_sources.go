package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/internal/textfile"
	"github.com/trawl/trawl/spider"
)

const (
	configName = "crawl.toml"
	envPrefix  = "CRAWL_"
	fromFlag   = "flag"
)

// readSources gives each setting its value from the first that has one: the flags, the environment, crawl.toml.
func (a *app) readSources(flags *pflag.FlagSet) error {
	a.sources = map[string]string{}
	flags.Visit(func(flag *pflag.Flag) { a.sources[flag.Name] = fromFlag })
	if err := a.readEnvironment(); err != nil {
		return err
	}
	return a.readConfigFile()
}

func (a *app) readEnvironment() error {
	overruled := a.overruled()
	for _, pair := range a.environ {
		name, text, _ := strings.Cut(pair, "=")
		key, ours := strings.CutPrefix(name, envPrefix)
		isSecret := name == tokenVar || name == webhookSecretVar || a.isSecretArgument(name)
		if !ours || text == "" || isSecret || overruled[settingName(key)] {
			continue
		}
		if err := a.set(key, name, strings.Split(strings.TrimSpace(text), "\n")); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// overruled returns the settings that answer a question which the sources read so far have answered by another: -q on
// the command line is to beat verbose in crawl.toml.
func (a *app) overruled() map[string]bool {
	overruled := map[string]bool{}
	for name, rivals := range map[string][]string{
		"output": {"overwrite"}, "overwrite": {"output"}, "quiet": {"verbose"}, "verbose": {"quiet"},
		"proxy": {"proxy-list"}, "proxy-list": {"proxy"}, "offline": {"revalidate"}, "revalidate": {"offline"},
		"again": {"incremental", "expiry"},
	} {
		for _, rival := range rivals {
			overruled[rival] = a.sources[name] != "" && a.settings.Lookup(name).Value.String() != "false"
		}
	}
	return overruled
}

func (a *app) isSecretArgument(variable string) bool {
	return slices.ContainsFunc(a.spiders, func(recipe spider.Recipe) bool {
		return slices.ContainsFunc(recipe.Params(), func(p spider.Param) bool { return p.Env == variable })
	})
}

func (a *app) readConfigFile() error {
	path := cmp.Or(a.configFile, configName)
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) && a.configFile == "" {
		return nil
	} else if err != nil {
		return err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			return fmt.Errorf("%s line %d: %w (text and times need quotes, as in delay = \"2s\")", path, line, err)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	overruled := a.overruled()
	for _, key := range slices.Sorted(maps.Keys(table)) {
		name := settingName(key)
		if name == "config" {
			return fmt.Errorf("%s: %s: one file cannot name another; use --config or CRAWL_CONFIG", path, key)
		} else if overruled[name] || table[key] == "" && a.settings.Lookup(name) != nil {
			continue
		}
		if err := a.set(key, path, textsOf(table[key], pairSeparator(name))); err != nil {
			return fmt.Errorf("%s: %s: %w", path, key, err)
		}
	}
	return a.files.read("the settings in", path)
}

// textsOf writes a value of crawl.toml as it would be given to a flag, once for each element or pair.
func textsOf(value any, separator string) (texts []string) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			texts = append(texts, textsOf(element, separator)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			for _, text := range textsOf(value[key], separator) {
				texts = append(texts, key+cmp.Or(separator, "=")+text)
			}
		}
	case float64:
		texts = []string{strconv.FormatFloat(value, 'f', -1, 64)}
	case time.Time:
		texts = []string{value.Format(time.RFC3339Nano)}
	default:
		texts = []string{fmt.Sprint(value)}
	}
	return texts
}

func settingName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

// pairSeparator returns what parts name from value in a setting whose pairs from all sources are merged, or "".
func pairSeparator(setting string) string {
	return map[string]string{"arg": "=", "header": ":"}[setting]
}

// set gives a setting the texts from a source, unless a stronger source has set it.
func (a *app) set(key, source string, texts []string) error {
	flag := a.settings.Lookup(settingName(key))
	if flag == nil {
		return fmt.Errorf("there is no such setting; %q lists them", a.name+" config")
	}
	list, repeatable := flag.Value.(pflag.SliceValue)
	if len(texts) != 1 && !repeatable {
		return errors.New("it takes one value")
	}
	if stronger := a.sources[flag.Name]; stronger == source {
		return errors.New("it is set twice")
	} else if stronger != "" {
		separator := pairSeparator(flag.Name)
		if separator == "" {
			return nil
		}
		texts, source = withOtherNames(texts, list.GetSlice(), separator), stronger+", "+source
	}
	for _, text := range texts {
		if err := flag.Value.Set(text); err != nil && flag.Value.Type() == "bool" {
			return fmt.Errorf("%q is not valid: give true or false", text)
		} else if err != nil {
			return fmt.Errorf("%q is not valid: %w", text, err)
		}
	}
	a.sources[flag.Name] = source
	return nil
}

// withOtherNames returns the pairs whose names are not among those of taken.
func withOtherNames(pairs, taken []string, separator string) []string {
	name := func(pair string) string {
		name, _, _ := strings.Cut(pair, separator)
		return strings.ToLower(strings.TrimSpace(name))
	}
	return slices.DeleteFunc(pairs, func(pair string) bool {
		return slices.ContainsFunc(taken, func(other string) bool { return name(other) == name(pair) })
	})
}
