package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStrongerSourceOverrulesASettingsRival(t *testing.T) {
	for _, tt := range []struct{ file, stronger, want string }{
		{`overwrite = "a.csv"`, "-o=b.csv", `# overwrite = []`},
		{`output = "a.csv"`, "CRAWL_OVERWRITE=a.csv", `# output = []`},
		{`verbose = true`, "-q", `# verbose = false`},
		{`verbose = true`, "--quiet=false", "\nverbose = true"},
		{`offline = true`, "--revalidate", `# offline = false`},
		{`proxy-list = "pool"`, "--proxy=none", `# proxy-list = ""`},
		{"incremental = true\nexpiry = '1h'", "--again", `# incremental = false`},
		{"incremental = true\nexpiry = '1h'", "--again", `# expiry = 0`},
		{"output = 'a.csv'\noverwrite = 'b.csv'", "-q", "\noverwrite = [\"b.csv\"]"},
	} {
		args := []string{tt.stronger, "config", "--config", writeConfig(t, tt.file)}
		got := runCLI(t, nil, args...)
		assert.Contains(t, got.stdout, tt.want, "%s against %s: %s", tt.stronger, tt.file, got.stderr)
	}
}

func TestWhatConfigPrintsCanBeReadBack(t *testing.T) {
	settings := func(args ...string) string {
		got := runCLI(t, nil, append([]string{"config"}, args...)...)
		require.Equal(t, exitOK, got.code, got.stderr)
		return regexp.MustCompile(`(?m)^# | +# .*$`).ReplaceAllString(got.stdout, "")
	}
	printed := settings("--max-size=1500000", "--retries=0", "--tolerate=0.001%", "-a", "q=a&b")
	assert.Contains(t, printed, `max-size = "1500000 B"`)
	assert.Contains(t, printed, `arg = ["q=a&b"]`)
	assert.Equal(t, printed, settings("--config", writeConfig(t, printed)))
}

func TestTOMLValuesReachASpiderAsTheyWereWritten(t *testing.T) {
	config := writeConfig(t, "max-pages = 1e6\ndelay = 0.00001\n"+
		"[arg]\nsince = 2024-01-02T10:00:00+01:00\nday = 2024-01-02\nbelow = 25000000.5\n")
	got := runCLI(t, nil, "config", "--config", config)
	for _, want := range []string{
		"max-pages = 1000000", `delay = "10µs"`,
		`["below=25000000.5", "day=2024-01-02", "since=2024-01-02T10:00:00+01:00"]`,
	} {
		assert.Contains(t, got.stdout, want, got.stderr)
	}
}

func TestACommandRefusesAFlagThatItWouldIgnore(t *testing.T) {
	url, requests := servePages(t, nil)
	for _, args := range []string{
		"fetch URL -O page.html", "--stats s.json fetch URL", "parse URL --state job", "shell URL --warc a.warc",
		"fetch URL --max-items 1", "failed job -o failed.csv", "retry job --max-pages 1", "push URL --depth 1",
		"site URL --max-jobs 2", "parse URL --each p", "serve --field a=b",
	} {
		got := runCLI(t, nil, strings.Fields(strings.Replace(args, "URL", url, 1))...)
		assert.Equal(t, exitUsage, got.code, args)
		assert.Contains(t, got.stderr, "has no use for --", args)
	}
	assert.Zero(t, requests.Load())

	help := runCLI(t, nil, "status", "--help").stdout
	assert.Contains(t, help, "--job NAME")
	assert.NotContains(t, help, "--per-host")
}

func TestHelpGroupsTheSettings(t *testing.T) {
	help := runCLI(t, nil, "site", "--help").stdout
	assert.Regexp(t, `(?s)\nFlags:.*--urls FILE.*\nCommon flags:\n +--field.*\nPages and fields:.*\nPace:\n +--per-host N`, help)
	assert.Equal(t, 1, strings.Count(help, "--delay TIME"))
	assert.NotContains(t, help, "--max-jobs")
}

func TestAMistypedFlagGetsItsFix(t *testing.T) {
	url := smallShop(t)
	for arg, want := range map[string]string{
		"--max-depth=2": "; try --depth (", "--max_page=2": "; try --max-pages (", "--wait=2": "--wait is a switch",
		"--urls=a --urls=b": "--urls is given twice", "--each=a --each=b": "--each is given twice",
		"--url-column=1": "add --urls", "--download-dir=x": "add --download", "-a=colour=red": "no argument",
	} {
		got := runCLI(t, nil, strings.Fields("site "+url+" "+arg)...)
		assert.Equal(t, exitUsage, got.code, arg)
		assert.Contains(t, got.stderr, want)
	}
	assert.Contains(t, runCLI(t, nil, "config", "--expiry", "1.5d").stdout, `expiry = "36h0m0s"`)
}

func TestSecretsInAURLAreNeverPrinted(t *testing.T) {
	url, _ := servePages(t, map[string]string{"/": `<a href="/next?token=hunter2">next</a>`})
	for _, args := range [][]string{
		{"fetch", url + "/gone?api_key=hunter2"},
		{"parse", url},
		{"site", "http://[bad/?token=hunter2"},
		{"-q", "https://ann:hunter2@shop.test/?token=hunter2"},
		{"config", "-a", "url=" + url + "/?token=hunter2", "-o", "postgres://db.test/shop?sslpassword=hunter2"},
	} {
		got := runCLI(t, nil, args...)
		assert.Contains(t, got.stdout+got.stderr, "(hidden)", args)
		assert.NotContains(t, got.stdout+got.stderr, "hunter2", args)
	}
}
