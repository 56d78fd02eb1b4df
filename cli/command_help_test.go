package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnotherToolsFlagGetsOurName(t *testing.T) {
	for args, want := range map[string]string{
		"--wait=2": "try --delay", "-r": "crawl site, which follows", "--level 2": "try --depth", "-np": "try --no-parent",
		"-A bot": "try --user-agent", "-uann:secret": "unknown flag: -u; try --auth", "--render=yes": "but auto",
		"-d q=1": "form or json", "-s DOWNLOAD_DELAY=2": "try --delay", "--set NEW_SETTING=1": "each of Scrapy's settings",
	} {
		got := runCLI(t, nil, strings.Fields("site "+args)...)
		assert.Equal(t, exitUsage, got.code, args)
		assert.Contains(t, got.stderr, want, args)
		assert.NotContains(t, got.stderr, "secret")
	}
}
