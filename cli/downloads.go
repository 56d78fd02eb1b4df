package cli

import (
	"github.com/spf13/pflag"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/site"
)

// downloadFlags are the flags of "crawl site" that download files.
type downloadFlags struct{}

func (*downloadFlags) defineOn(*pflag.FlagSet) {}

func (*downloadFlags) addTo(*spider.Spider[site.Item], site.Options) error { return nil }
