package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/spider"
)

// argumentsTopic is the spider's own arguments.
type argumentsTopic struct{ pairs []string }

func (t *argumentsTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVarP(&t.pairs, "arg", "a", nil, "give the spider an argument: `KEY=VALUE`")
}

func (t *argumentsTopic) apply(_ *app, p *plan) error {
	p.args = spider.Args{}
	for _, pair := range t.pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return usage(fmt.Errorf("argument %q has no value; write it as KEY=VALUE", key))
		}
		p.args[key] = append(p.args[key], value)
	}
	return nil
}

// describeSpiders returns the help on the spiders and their arguments.
func (a *app) describeSpiders() string { return "" }
