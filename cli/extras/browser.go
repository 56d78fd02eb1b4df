package extras

import (
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/middleware/render"
)

func browser() cli.Option { return cli.Browser(render.New) }
