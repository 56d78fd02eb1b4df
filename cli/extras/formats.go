package extras

import "github.com/trawl/trawl/cli"

func formats() cli.Option { return cli.Options() }
