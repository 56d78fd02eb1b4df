package article

import "github.com/trawl/trawl/spider"

func describe(whole spider.Selection) Article {
	return Article{Title: whole.Text("title"), Author: whole.Text(".byline"), Language: whole.Attr("html", "lang")}
}
