package shop

import "flag"

// An Order is one crawl of a shop.
type Order struct {
	Reader string // how to read the pages, such as css
	Origin string
	Output string // a file, or a PostgreSQL URL
	State  string // a folder, a Redis URL, or nothing for memory
	Cache  string // a folder, or nothing
}

// Args returns the order as arguments for [ParseOrder].
func (o Order) Args() []string {
	return []string{"-reader", o.Reader, "-origin", o.Origin, "-output", o.Output, "-state", o.State, "-cache", o.Cache}
}

// ParseOrder ends the program if the arguments are wrong.
func ParseOrder(args []string) (o Order) {
	flags := flag.NewFlagSet("order", flag.ExitOnError)
	flags.StringVar(&o.Reader, "reader", "css", "how to read the pages")
	flags.StringVar(&o.Origin, "origin", "", "the shop's address")
	flags.StringVar(&o.Output, "output", "items.jsonl", "a file or a PostgreSQL URL")
	flags.StringVar(&o.State, "state", "", "a folder or a Redis URL")
	flags.StringVar(&o.Cache, "cache", "", "a folder")
	_ = flags.Parse(args) // it exits on an error
	return o
}
