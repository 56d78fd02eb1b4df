package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestServeRefusesSettingsThatCannotWork(t *testing.T) {
	taken, _ := servePages(t, nil)
	for command, want := range map[string]struct {
		code int
		text string
	}{
		"serve -o items.csv":                       {exitUsage, "--output is for a single crawl"},
		"serve -a url=x":                           {exitUsage, "--arg is for a single crawl"},
		"serve --state redis://127.0.0.1:1":        {exitUsage, "not in Redis"},
		"serve --state jobs":                       {exitUsage, "cli.Disk(disk.New)"},
		"serve --listen localhost":                 {exitUsage, "give an address such as"},
		"serve --max-jobs 0":                       {exitUsage, "1 or more"},
		"serve --listen 0 --allow-address *":       {exitUsage, "cannot allow"},
		"CRAWL_TOKEN=é serve --listen 0":           {exitUsage, "printable ASCII"},
		"site " + taken + " --listen 0":            {exitUsage, "add --dashboard"},
		"serve --listen " + taken[len("http://"):]: {exitFailed, "name another address with --listen"},
	} {
		got := runCLI(t, nil, strings.Fields(command)...)
		assert.Equal(t, want.code, got.code, command)
		assert.Contains(t, got.stderr, want.text, command)
	}
}
