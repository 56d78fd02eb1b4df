package disk

import (
	"fmt"
	"testing"

	"github.com/trawl/trawl/engine/frontier"
)

// BenchmarkPage is what a page costs when most of its links were seen before: a lease, a push and a commit.
func BenchmarkPage(b *testing.B) {
	p := onDisk(b).open(Options{})
	defer p.exit()
	links := make([]frontier.Entry, 40)
	for i := range links {
		links[i] = entry(fmt.Sprint("/menu/", i), 1)
	}
	p.push(links...)
	var results []frontier.Result
	for n := 0; b.Loop(); n++ {
		lease := p.lease(1).Leases[0]
		links[0], links[1] = entry(fmt.Sprint("/a/", n), 1), entry(fmt.Sprint("/b/", n), 2)
		for i := range links {
			links[i].Parent = lease.ID
		}
		p.push(links...)
		if results = append(results, parsed(lease)); len(results) == 16 {
			p.commit(results...)
			results = results[:0]
		}
	}
}
