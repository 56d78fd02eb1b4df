// Package extras lists the parts of the command line that have heavy dependencies. To build faster, pass only those
// that you use: each function in this package shows the options that it stands for.
package extras

import "github.com/trawl/trawl/cli"

// All returns every extra: more formats, databases, jobs on disk and in Redis, archives and the browser.
func All() cli.Option { return cli.Options(formats(), databases(), disk(), workers(), browser()) }
