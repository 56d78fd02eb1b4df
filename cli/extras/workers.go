package extras

import "github.com/trawl/trawl/cli"

func workers() cli.Option { return cli.Options() }
