package extras

import "github.com/trawl/trawl/cli"

func databases() cli.Option { return cli.Options() }
