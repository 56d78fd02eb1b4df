package service

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// operations returns those of the document, by the router's patterns.
func operations() map[string]gjson.Result {
	all := map[string]gjson.Result{}
	for path, methods := range gjson.GetBytes(openAPI, "paths").ForEach {
		for method, operation := range methods.ForEach {
			all[strings.ToUpper(method.Str)+" "+path.Str] = operation
		}
	}
	return all
}

func resolved(part gjson.Result) gjson.Result {
	if ref := part.Get("$ref").Str; ref != "" {
		return gjson.GetBytes(openAPI, strings.ReplaceAll(ref[len("#/"):], "/", "."))
	}
	return part
}

func TestOpenAPIHasEveryRouteAndParameter(t *testing.T) {
	t.Parallel()
	routes, documented := maps.Clone(newOffline(t).router.calls), map[string][]string{}
	delete(routes, "/")
	for pattern, operation := range operations() {
		documented[pattern] = nil
		for _, parameter := range operation.Get("parameters").Array() {
			if parameter = resolved(parameter); parameter.Get("in").Str == "query" {
				documented[pattern] = append(documented[pattern], parameter.Get("name").Str)
			}
		}
	}
	assert.Equal(t, routes, documented)
}

func propertiesOf(schema gjson.Result) (names []string) {
	for _, base := range schema.Get("allOf").Array() {
		names = append(names, propertiesOf(resolved(base))...)
	}
	return slices.AppendSeq(names, maps.Keys(schema.Get("properties").Map()))
}

func TestOpenAPIHasEveryMember(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]any{
		"Problem": problem{}, "Order": order{}, "Job": Job{}, "Summary": Summary{}, "Warning": Warning{}, "Delivery": Delivery{},
		"Failure": Failure{}, "Plan": plan{}, "Schedule": shownSchedule{}, "Run": Run{}, "Server": about{}, "Limits": Limits{},
		"Scraped": scraped{}, "SuggestOrder": suggestOrder{}, "Suggestion": suggested{},
	} {
		var members []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if member, _, _ := strings.Cut(field.Tag.Get("json"), ","); member != "" {
				members = append(members, member)
			}
		}
		assert.ElementsMatch(t, members, propertiesOf(gjson.GetBytes(openAPI, "components.schemas."+name)), name)
	}
}

func validate(t *testing.T, schema gjson.Result, text string) {
	t.Helper()
	require.True(t, schema.Exists(), "no schema for %s", text)
	whole := `{"allOf": [` + schema.Raw + `], "$defs": ` + gjson.GetBytes(openAPI, "components.schemas").Raw + "}"
	var root jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(whole, "#/components/schemas/", "#/$defs/")), &root))
	validator, err := root.Resolve(nil)
	require.NoError(t, err)
	assert.NoError(t, validator.Validate(gjson.Parse(text).Value()), text)
}

func TestOpenAPIFitsTheRealAnswers(t *testing.T) {
	t.Parallel()
	inBubble(t, t.TempDir(), func(t *testing.T, b *bubble) {
		b.set(func() {
			b.page = shopPage + `<p><b>Rice</b><i>2</i></p><a href="/broken"></a>`
			b.hook = func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }
		})
		untried := operations()
		call := func(status int, method, url, body string) (id string) {
			t.Helper()
			res := ask(b.s, method, url, body)
			require.Equal(t, status, res.Code, "%s %s: %s", method, url, res.Body)
			_, pattern := b.s.router.mux.Handler(httptest.NewRequest(method, url, nil))
			response := resolved(operations()[pattern].Get("responses.default"))
			if status < http.StatusBadRequest {
				response = operations()[pattern].Get("responses." + strconv.Itoa(status))
				require.True(t, response.Exists(), "%s has no status %d", pattern, status)
				if delete(untried, pattern); body != "" {
					validate(t, operations()[pattern].Get("requestBody.content.application/json.schema"), body)
				}
			}
			assert.Equal(t, response.Get("headers.X-Total-Count").Exists(), res.Header().Get(totalHeader) != "", pattern)
			kind, _, _ := strings.Cut(res.Header().Get("Content-Type"), ";")
			assert.Equal(t, res.Body.Len() > 0, response.Get("content."+kind).Exists(), pattern)
			if strings.HasSuffix(kind, "ndjson") || kind == "application/json" {
				for text := range strings.Lines(gjson.Get(res.Body.String(), "@ugly").Raw) {
					validate(t, response.Get("content."+kind+".schema"), text)
				}
			}
			if location := res.Header().Get("Location"); location != "" {
				return path.Join(path.Dir(url), location)
			}
			return ""
		}
		const get, post = http.MethodGet, http.MethodPost
		const order = shopOrder + `, "webhook": "http://127.0.0.1/hook", "delay": 0.5, "max_time": "1h", "depth": 1}`
		job := call(201, post, "/api/jobs", order)
		call(200, post, job+"/pause", "")
		call(200, post, job+"/resume", "")
		schedule := call(201, post, "/api/schedules", `{"cron": "@daily", "changes": true, "key": ["name"], "job": `+order+"}")
		call(201, post, schedule+"/run", "")
		time.Sleep(20 * time.Minute)
		synctest.Wait()
		for _, url := range []string{
			job, job + "/items", job + "/failed", job + "/view", schedule, schedule + "/runs", "/api/jobs", "/api/schedules",
			"/api/spiders", "/api/server", "/api/openapi.json", "/metrics",
		} {
			call(200, get, url, "")
		}
		call(201, post, job+"/again", "")
		call(200, post, job+"/retry", "")
		call(200, post, job+"/stop", "")
		call(409, post, job+"/pause", "")
		call(204, http.MethodDelete, job, "")
		call(200, post, schedule+"/pause", "")
		call(200, post, schedule+"/resume", "")
		call(200, http.MethodPut, schedule, `{"cron": "@weekly", "timezone": "UTC", "job": `+order+"}")
		call(400, http.MethodPut, schedule, `{"cron": "often"}`)
		call(204, http.MethodDelete, schedule, "")
		call(200, post, "/api/scrape", `{"url": "http://127.0.0.1/", "markdown": true, "field": ["a=.none"]}`)
		call(200, post, "/api/suggest", `{"url": "http://127.0.0.1/", "like": ["name=Tea"]}`)
		assert.Empty(t, slices.Collect(maps.Keys(untried)))
	})
}
