package cli

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/spf13/pflag"
)

// inputOf returns a hash of what a plan's spider is asked to do, which may not change within a run of a job. Every
// "crawl site" has the same spider, so its name alone would make two sites one job. Former is the hash without the
// settings, which jobs of earlier versions have.
func (a *app) inputOf(p *plan) (input, former string, err error) {
	program, err := p.recipe.Build(p.args)
	if err != nil {
		return "", "", usage(err)
	}
	starts := slices.Sorted(slices.Values(slices.Concat(program.StartURLs, a.arguments.pairs)))
	if a.list.digest != "" {
		starts = append(starts, a.list.digest)
	}
	hash := func(parts any) string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts))) }
	return hash([][]string{starts, a.shapingSettings()}), hash(starts), nil
}

// shapingSettings returns, as NAME=VALUE, those that shape the items or the set of pages. One that is at its default
// is left out, so that a new setting leaves the stored jobs alone.
func (a *app) shapingSettings() (pairs []string) {
	names := []string{"depth", "ignore-robots", "render", "wait-for", "scroll", "click", "columns"}
	if a.site.inUse {
		names = append(names, a.names[&a.site]...)
		pairs = slices.Clone(a.site.shape)
	}
	for _, name := range names {
		flag := a.settings.Lookup(name)
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if values[0] == flag.DefValue {
			continue
		}
		for _, value := range values {
			pairs = append(pairs, name+"="+value)
		}
	}
	slices.Sort(pairs)
	return pairs
}
