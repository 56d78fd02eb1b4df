package stage_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper/stage"
)

// BenchmarkVersus takes items through each stage as a crawl does. No library does that, so "none", a stage
// that does nothing, is the one to compare with.
func BenchmarkVersus(b *testing.B) {
	nothing := func(_ context.Context, n int) (int, error) { return n, nil }
	for _, s := range []struct {
		name string
		run  stage.Func[int]
	}{
		{"none", nothing},
		{"validate", stage.Validate(func(int) error { return nil })},
		{"filter", stage.Filter("negative", func(n int) bool { return n >= 0 })},
		{"unique", stage.Unique(func(n int) int { return n })},
		{"serial", stage.Serial(nothing)},
		{"batch", stage.Batch(50, time.Millisecond, func(context.Context, []int) error { return nil })},
	} {
		for size, count := range map[string]int{"small": 10_000, "large": 100_000} {
			items := make([]int, count)
			for i := range items {
				items[i] = i
			}
			b.Run(s.name+"/"+size+"/trawl", func(b *testing.B) {
				for b.Loop() {
					kept, _ := pass(newCrawl(b), s.run, 100, items...)
					require.True(b, slices.Equal(items, kept))
				}
			})
		}
	}
}
