// Crawl is Trawl's command: it crawls sites with no code, and makes and runs spiders. See "crawl --help".
package main

import (
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/examples/bookshop"
	"github.com/trawl/trawl/internal/practice"
)

func main() {
	cli.Tool(cli.Demo(practice.New(), bookshop.New), cli.Check(), extras.All())
}
