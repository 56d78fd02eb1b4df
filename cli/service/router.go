package service

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

//go:embed web
var web embed.FS

// policy lets the page run its own files and call its own server, and nothing else. Trusted Types make the browser
// refuse any text that a script tries to use as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// A refusal is an error that is the caller's to mend.
type refusal struct {
	error
	status int
	field  string // the member of the body that is at fault, if one is
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status, ""}
}

// invalid refuses a body because of one of its members.
func invalid(field, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), http.StatusBadRequest, field}
}

// A problem is the answer to a call that has failed.
type problem struct {
	Error string `json:"error"`
	Field string `json:"field,omitempty"`
}

// A call answers a request that has the token, or returns why it cannot.
type call func(w http.ResponseWriter, r *http.Request) error

// A router serves the dashboard's files, which hold no data, to anyone, and its calls to those who have the token.
type router struct {
	mux   *http.ServeMux
	calls map[string][]string // the parameters of each pattern
	token [sha256.Size]byte   // hashed, so that a comparison does not even tell its length
}

func checkToken(token string) error {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the token must be one or more printable ASCII characters, with no spaces")
	}
	return nil
}

func newRouter(token string) *router {
	rt := &router{mux: http.NewServeMux(), calls: map[string][]string{}, token: sha256.Sum256([]byte(token))}
	files, _ := web.ReadDir("web") // it is embedded
	for _, file := range files {
		rt.serveFile(file.Name())
	}
	rt.handle("/", rt.explainMiss)
	return rt
}

func (rt *router) serveFile(name string) {
	content, _ := web.ReadFile("web/" + name)
	// The system's own table is not asked, since some have a type for scripts that browsers refuse.
	kind := map[string]string{
		".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml",
	}
	pattern := "GET /" + strings.Replace(name, "index.html", "{$}", 1)
	rt.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind[path.Ext(name)]+"; charset=utf-8")
		w.Write(content)
	})
}

func (rt *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if !strings.HasPrefix(r.URL.Path, "/") { // a prefix was stripped together with its last slash
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, ""
	}
	rt.mux.ServeHTTP(w, r)
}

// handle adds a call, which takes these parameters in its query and no others.
func (rt *router) handle(pattern string, answer call, parameters ...string) {
	rt.calls[pattern] = parameters
	rt.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		err := rt.admit(w, r)
		if err == nil && pattern != "/" {
			err = checkQuery(r.URL.RawQuery, parameters)
		}
		if err == nil {
			err = answer(w, r)
		}
		if err != nil {
			refused, _ := errors.AsType[refusal](err)
			status := cmp.Or(refused.status, http.StatusInternalServerError)
			_ = reply(w, status, problem{err.Error(), refused.field})
		}
	})
}

// checkQuery refuses what a call would pass over, and so answer another question than was asked.
func checkQuery(query string, parameters []string) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return refuse(http.StatusBadRequest, "the query cannot be read: %w", err)
	}
	for name, given := range values {
		if !slices.Contains(parameters, name) {
			return refuse(http.StatusBadRequest, "this call has no parameter %q; it takes %s", name, listed(parameters))
		} else if len(given) > 1 {
			return refuse(http.StatusBadRequest, "%s is given more than once, but takes one value", name)
		}
	}
	return nil
}

func (rt *router) admit(w http.ResponseWriter, r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if subtle.ConstantTimeCompare(given[:], rt.token[:]) == 1 && strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	w.Header().Set("WWW-Authenticate", `Bearer realm="trawl"`)
	return refuse(http.StatusUnauthorized, "the token is missing or wrong; send the header Authorization: Bearer TOKEN")
}

func (rt *router) explainMiss(w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := rt.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return refuse(http.StatusNotFound, "there is no call %s; see /api/openapi.json", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return refuse(http.StatusMethodNotAllowed, "%s takes %s", r.URL.Path, strings.Join(allowed, " or "))
}

func reply(w http.ResponseWriter, status int, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // so that an item reads as it does in a feed
	if err := encoder.Encode(value); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.Write(body.Bytes())
	return nil
}
