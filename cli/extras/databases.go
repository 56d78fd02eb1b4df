package extras

import (
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/middleware/warc"
	"github.com/trawl/trawl/scraper/postgres"
	"github.com/trawl/trawl/scraper/sqlite"
)

func databases() cli.Option {
	return cli.Options(cli.SQLite(sqlite.New), cli.PostgreSQL(postgres.New), cli.WARC(warc.New))
}
