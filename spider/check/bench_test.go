package check_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testkit/docsites"
	"github.com/trawl/trawl/spider/check"
)

// The manuals link to real sites, which Internal leaves alone. bench/check has the comparison with lychee.
func BenchmarkManuals(b *testing.B) {
	for _, manual := range docsites.All() {
		b.Run(manual.Package, func(b *testing.B) {
			start := docsites.Start(b, manual)
			for b.Loop() {
				checker, err := check.New(check.Options{URLs: []string{start}, Internal: true})
				require.NoError(b, err)
				config := engine.Config{AllowStartHosts: true}
				s := checker.Spider(&config)
				eng, err := engine.New(s, config)
				require.NoError(b, err)
				require.NoError(b, eng.Run(b.Context()))
			}
		})
	}
}
