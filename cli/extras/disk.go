package extras

import (
	"github.com/trawl/trawl/cli"
	ondisk "github.com/trawl/trawl/engine/frontier/disk"
)

func disk() cli.Option { return cli.Disk(ondisk.New) }
