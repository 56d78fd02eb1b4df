package table_test

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/internal/table"
)

func typeCases() map[string]func(*store) {
	return map[string]func(*store){"declared types choose the columns": func(s *store) {
		options := table.Options{Table: "t", Types: scraper.FieldTypes{
			"n": scraper.Number, "day": scraper.Date, "at": scraper.Date, "odd": scraper.Date,
		}}
		if s.postgres {
			s.address += "&timezone=Asia/Tokyo"
		}
		require.Empty(s, s.crawl(options, scraper.Finished,
			`{"n":5,"day":"2027-01-31","at":"2027-01-31","odd":"2027-01-31","plain":"2027-01-31"}`,
			`{"n":7,"day":null,"at":"2027-02-01T09:00:00+09:00","odd":"soon"}`, `{"at":"2027-02-02"}`))
		one := func(query string) (result string) {
			require.NoError(s, s.db.QueryRow(query).Scan(&result))
			return result
		}
		assert.Equal(s, pick(s, "REAL TEXT TEXT TEXT TEXT", "numeric date timestamptz text text"), one(pick(s,
			"SELECT group_concat(type, ' ') FROM pragma_table_info('t')",
			"SELECT string_agg(udt_name, ' ' ORDER BY ordinal_position) FROM information_schema.columns "+
				"WHERE table_name = 't' AND table_schema = current_schema")))
		assert.Equal(s, "3", one(pick(s,
			"SELECT count(*) FROM t WHERE time(at) = '00:00:00'", "SELECT count(*) FROM t WHERE (at AT TIME ZONE 'UTC')::time = '00:00'")))
		assert.Equal(s, "2027-01-31", one("SELECT min(odd) FROM t"))
	}}
}
