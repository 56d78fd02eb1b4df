package extras

import (
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/scraper/feed/parquet"
	"github.com/trawl/trawl/scraper/feed/xlsx"
)

func formats() cli.Option { return cli.Formats(xlsx.Format{}, parquet.Format{}) }
