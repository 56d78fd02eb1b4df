// Package extras lists the parts of the command line that have heavy dependencies. To build faster, leave this package
// out and pass cli.Main only those options of [All] that you use.
package extras

import (
	_ "time/tzdata" // for schedules, on a system that has no time zones

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/mcp"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/middleware/render"
	"github.com/trawl/trawl/middleware/warc"
	"github.com/trawl/trawl/scraper/feed/parquet"
	"github.com/trawl/trawl/scraper/feed/xlsx"
	"github.com/trawl/trawl/scraper/objects/s3"
	"github.com/trawl/trawl/scraper/postgres"
	"github.com/trawl/trawl/scraper/sqlite"
	"github.com/trawl/trawl/spider/pdf"
)

// All returns every extra: more formats, databases, S3, jobs on disk and in Redis, archives, PDFs and the browser.
func All() cli.Option {
	return cli.Options(
		cli.Formats(xlsx.Format{}, parquet.Format{}),
		cli.SQLite(sqlite.New),
		cli.PostgreSQL(postgres.New),
		cli.S3(s3.New),
		cli.Disk(disk.New),
		cli.Redis(redis.New),
		cli.WARC(warc.New),
		cli.MCP(mcp.Serve),
		cli.PDF(pdf.New().Read),
		cli.Browser(render.New),
	)
}
