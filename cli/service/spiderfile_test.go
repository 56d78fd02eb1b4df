package service_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/spider"
)

const listingFile = `name = "pantry"
start = ["URL"]
[[page]]
each = ".product"
fields = { name = "h2", "price:number" = ".price" }
follow = [{ links = "a" }]
`

func fileMember(text, url string) string {
	return fmt.Sprintf(`"spider_file": %q`, strings.ReplaceAll(text, "URL", url))
}

func TestASpiderFileIsAJob(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn(t.TempDir())), serveShop(t)
	file := fileMember(listingFile, site.url)
	assert.Contains(t, c.call(http.StatusOK, http.MethodPost, "/api/scrape", "{"+file+"}"), `"name":"Salt","price":4.5`)
	assert.Zero(t, site.others.Load())

	job := c.await(c.post("{" + file + "}"))
	assert.Equal(t, []any{"pantry", "site", int64(3), int64(3)}, []any{job.Name, job.Spider, job.Items, job.Failures})
	assert.Contains(t, job.SpiderFile, `each = ".product"`)

	limited := fileMember(listingFile+"[settings]\nmax-items = 1\nmin-items = 2\ndepth = 0", "http://127.0.0.1:1/")
	job = c.await(c.post(fmt.Sprintf(`{%s, "args": {"url": %q}}`, limited, site.url)))
	assert.Equal(t, []any{service.Failed, int64(1)}, []any{job.State, job.Items}, job.Error)
}

func TestASpiderFileGetsNothingOfTheServers(t *testing.T) {
	t.Parallel()
	config, site := configIn(t.TempDir()), serveShop(t)
	config.Engine.Header = http.Header{"X-Key": {"secret"}}
	c := serve(t, config)
	const login = "[login]\nurl = \"/\"\nfields = { password = \"%s\" }\n"
	for more, want := range map[string]string{
		fmt.Sprintf(login, "${PATH}"):               "line 9",
		"[settings]\noutput = \"/tmp/x.csv\"":       "line 8: settings.output: a job cannot set this",
		"[settings]\nallow-private = true":          "a job cannot set this",
		"[settings]\nproxy = \"${HOME}\"":           "line 8",
		"[settings]\nper-host = 9":                  "at most 8",
		"[settings]\ndelay = \"soon\"":              "line 8",
		"[settings]\nrequire = [\"price=lots\"]":    "line 8",
		"[[page]]\nname = \"x\"\nunheard_of = true": "line 9",
	} {
		body := "{" + fileMember(listingFile+more, site.url) + "}"
		assert.Contains(t, c.call(http.StatusBadRequest, http.MethodPost, "/api/jobs", body), want)
	}
	id := c.post("{" + fileMember("start = [\"URL/who\"]\n[[page]]", site.url) + "}")
	assert.Contains(t, c.get("/api/jobs/"+id+"/items?follow"), `"title":"||"`)

	id = c.post("{" + fileMember(listingFile+fmt.Sprintf(login, "sesame"), site.url) + "}")
	assert.NotContains(t, c.get("/api/jobs/"+id+"/view"), "sesame")

	config.Dir, config.Spiders = "", []spider.Recipe{echo()}
	own := serve(t, config)
	assert.Contains(t, own.call(http.StatusBadRequest, http.MethodPost, "/api/jobs", "{"+fileMember(listingFile, site.url)+"}"), "only its own")
	own.scrape(http.StatusBadRequest, site.url)
}

func TestASuggestionIsAJobInBothItsForms(t *testing.T) {
	t.Parallel()
	c, site := serve(t, configIn("")), serveShop(t)
	suggest := func(status int, more string) string {
		return c.call(status, http.MethodPost, "/api/suggest", fmt.Sprintf(`{"url": "%s%s}`, site.url, more))
	}
	suggestion := decode[map[string]json.RawMessage](t, suggest(http.StatusOK, `/"`))
	assert.Contains(t, string(suggestion["items"]), "Rice")
	for _, member := range []string{"args", "spider_file"} {
		job := c.await(c.post(fmt.Sprintf(`{"spider": "site", %q: %s}`, member, suggestion[member])))
		assert.Contains(t, c.get("/api/jobs/"+job.ID+"/items?offset=2"), "Rice")
	}
	assert.Contains(t, suggest(http.StatusOK, `/", "like": ["cost:number=3.5"]`), `"cost":3.5`)
	suggest(http.StatusUnprocessableEntity, `/", "like": ["name=Pepper"]`)
	suggest(http.StatusBadGateway, `/missing"`)
}
