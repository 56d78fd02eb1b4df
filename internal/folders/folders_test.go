package folders

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMake(t *testing.T) {
	outer := filepath.Join(t.TempDir(), "a")
	inner, file := filepath.Join(outer, "b"), filepath.Join(outer, "file")
	require.NoError(t, Make(inner))
	require.NoError(t, Make(inner))
	for _, path := range []string{outer, inner} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.True(t, info.Mode() == os.ModeDir|0o700 || runtime.GOOS == "windows", info.Mode())
	}
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Error(t, Make(file))
	assert.Error(t, Make(filepath.Join(file, "c")))
}
