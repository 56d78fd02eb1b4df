package disk

import (
	"path/filepath"
	"testing"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/frontiertest"
)

func TestConforms(t *testing.T) {
	t.Parallel()
	frontiertest.Run(t, frontiertest.Backend{NewJob: func(t *testing.T) func() frontier.Frontier {
		dir := filepath.Join(t.TempDir(), "job")
		return func() frontier.Frontier { return New(dir, Options{}) }
	}})
}
