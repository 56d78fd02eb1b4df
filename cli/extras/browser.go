package extras

import "github.com/trawl/trawl/cli"

func browser() cli.Option { return cli.Options() }
