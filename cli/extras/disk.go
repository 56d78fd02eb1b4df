package extras

import "github.com/trawl/trawl/cli"

func disk() cli.Option { return cli.Options() }
