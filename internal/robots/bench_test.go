package robots

import (
	"fmt"
	"testing"
)

// BenchmarkVersus reads a file of 1,000 or 10,000 rules, and asks it about one allowed and one forbidden page. One rule
// in fifty starts with a star.
func BenchmarkVersus(b *testing.B) {
	for i, size := range []string{"small", "large"} {
		rules := []int{1000, 10_000}[i]
		file := []byte("User-agent: *\n")
		for n := range rules {
			if n%50 == 0 {
				file = fmt.Appendf(file, "Disallow: /*?filter%d=\n", n)
			} else {
				file = fmt.Appendf(file, "Disallow: /shop/%d/private/*.html # why\n", n)
			}
		}
		parsed := Parse(file, "trawl")
		b.Run("robots-parse/"+size+"/trawl", func(b *testing.B) {
			for b.Loop() {
				if len(Parse(file, "trawl").rules) != rules {
					b.Fatal("rules are missing")
				}
			}
		})
		b.Run("robots-match/"+size+"/trawl", func(b *testing.B) {
			for b.Loop() {
				if !parsed.Allows("/shop/777/books/a.html?page=2") || parsed.Allows("/shop/777/private/a.html") {
					b.Fatal("wrong answer")
				}
			}
		})
	}
}
