package extras

import (
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/engine/frontier/redis"
)

func workers() cli.Option { return cli.Redis(redis.New) }
