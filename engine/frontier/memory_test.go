package frontier_test

import (
	"testing"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/frontier/frontiertest"
)

func TestMemoryConforms(t *testing.T) {
	frontiertest.Run(t, frontiertest.Backend{
		NewJob:   func(*testing.T) func() frontier.Frontier { return frontier.NewMemory },
		Synctest: true,
	})
}
