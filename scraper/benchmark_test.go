package scraper_test

import (
	"context"
	"crypto/sha256"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/scraper"
)

// BenchmarkVersus does jobs of a fraction of a microsecond, so that what is timed is the handing over. Parallel has a
// loop for each page of 20 jobs or of 2,000, and one limit for all.
func BenchmarkVersus(b *testing.B) {
	const workers = 100
	digest := func(job int) byte { return sha256.Sum256([]byte{byte(job), byte(job >> 8)})[0] }
	limit := scraper.NewLimit(workers)
	sides := map[string]func(ctx context.Context, jobs []int) (results []byte){
		"parallel": func(ctx context.Context, jobs []int) (results []byte) {
			work := func(_ context.Context, job int) (byte, error) { return digest(job), nil }
			for result, err := range scraper.Parallel(ctx, slices.Values(jobs), limit, work) {
				if err != nil {
					return nil
				}
				results = append(results, result)
			}
			return results
		},
		"pool": func(ctx context.Context, jobs []int) (results []byte) {
			work := func(_ context.Context, job int, _ func()) (byte, error) { return digest(job), nil }
			pool := scraper.Pool[int, byte]{Workers: workers, Jobs: slices.Values(jobs), Work: work, InOrder: true}
			for result, err := range pool.Results(ctx) {
				if err != nil {
					return nil
				}
				results = append(results, result)
			}
			return results
		},
	}
	library := func(ctx context.Context, jobs []int) []byte {
		results := make([]byte, len(jobs))
		group, _ := errgroup.WithContext(ctx)
		group.SetLimit(workers)
		for i, job := range jobs {
			group.Go(func() error {
				results[i] = digest(job)
				return nil
			})
		}
		_ = group.Wait() // no job fails
		return results
	}
	for _, feature := range []string{"parallel", "pool"} {
		for size, jobs := range map[string][]int{"small": upTo(20), "large": upTo(2000)} {
			b.Run(feature+"/"+size, func(b *testing.B) {
				require.Equal(b, library(b.Context(), jobs), sides[feature](b.Context(), jobs))
				side := func(name string, run func(context.Context, []int) []byte) {
					b.Run(name, func(b *testing.B) {
						b.ReportAllocs()
						for b.Loop() {
							run(b.Context(), jobs)
						}
					})
				}
				side("trawl", sides[feature])
				side("library", library)
			})
		}
	}
}
