package main

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/middleware/session"
)

var pages = []Page{
	{"start", "Welcome", "====== Welcome ======\n"},
	{"notes", "", "No heading, but <b>markup</b> & more.\n"},
	{"teas:green", "Grüner Tee", "====== Grüner Tee ======\n"},
	{"teas:japan:煎茶", "煎茶", "====== 煎茶 ======\n"},
	{"staff:pay", "Pay", "====== Pay ======\n"},
	{"staff:plans:next", "Plans", "====== Plans ======\n"},
}

// serveWiki runs Debian's DokuWiki on the pages. Guests may read all but the namespace staff.
func serveWiki(t *testing.T) http.Handler {
	root, php := testenv.Folder(t, "/usr/share/dokuwiki", "dokuwiki"), testenv.Program(t, "php", "php-cli")
	dir := t.TempDir()
	files := map[string]string{
		"prepend.php": "<?php define('DOKU_CONF', __DIR__.'/');",
		"local.php": "<?php $conf = ['savedir' => __DIR__, 'useacl' => 1, 'fnencode' => 'utf-8'," +
			"'updatecheck' => 0, 'dnslookups' => 0] + $conf;",
		"acl.auth.php":   "* @ALL 1\nstaff:* @ALL 0\nstaff:* @staff 1\n",
		"users.auth.php": fmt.Sprintf("ann:%x:Ann:ann@wiki.test:staff\n", sha1.Sum([]byte("sencha"))),
	}
	for folder := range strings.FieldsSeq("attic cache index locks log media media_attic media_meta meta tmp") {
		files[folder+"/.keep"] = ""
	}
	for _, page := range pages {
		files["pages/"+strings.ReplaceAll(page.ID, ":", "/")+".txt"] = page.Source
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	port := testenv.FreePort(t)
	server := testenv.Start(t, exec.Command(php, "-S", fmt.Sprint("127.0.0.1:", port), "-t", root,
		"-d", "auto_prepend_file="+dir+"/prepend.php", "-d", "session.save_path="+dir+"/tmp"), port)
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Addr})
}

func crawl(t *testing.T, site http.HandlerFunc, password string, config engine.Config) ([]Page, engine.Stats, error) {
	front := httptest.NewServer(site)
	defer front.Close()
	s, err := newSpider(Args{URL: front.URL, User: "ann", Password: password})
	require.NoError(t, err)
	config.AllowStartHosts = true
	eng, err := engine.New(s, config)
	require.NoError(t, err)
	var got []Page
	for page, err := range eng.Items(t.Context()) {
		if err != nil {
			return got, eng.Stats(), err
		}
		got = append(got, page)
	}
	return got, eng.Stats(), nil
}

func TestDokuWiki(t *testing.T) {
	wiki := serveWiki(t)

	t.Run("logs in again when the cookies are lost", func(t *testing.T) {
		t.Parallel()
		var logins, indexes atomic.Int32
		got, stats, err := crawl(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				logins.Add(1)
			}
			if r.URL.Query().Get("idx") == "staff" && indexes.Add(1) == 1 {
				r.Header.Del("Cookie")
			}
			wiki.ServeHTTP(w, r)
		}, "sencha", engine.Config{})
		require.NoError(t, err)
		assert.ElementsMatch(t, pages, got)
		assert.EqualValues(t, 2, logins.Load())
		assert.Equal(t, engine.Causes{"untitled": 1}, stats.Counts)
	})

	t.Run("goes on in a new session when one is blocked", func(t *testing.T) {
		t.Parallel()
		var blocked atomic.Pointer[string]
		got, stats, err := crawl(t, func(w http.ResponseWriter, r *http.Request) {
			if visitor, err := r.Cookie("DokuWiki"); err == nil && r.URL.Query().Get("id") == "teas:green" {
				if blocked.CompareAndSwap(nil, &visitor.Value); *blocked.Load() == visitor.Value {
					w.WriteHeader(http.StatusForbidden)
					return
				}
			}
			wiki.ServeHTTP(w, r)
		}, "sencha", engine.Config{Sessions: session.Config{Size: 2}})
		require.NoError(t, err)
		assert.ElementsMatch(t, pages, got)
		assert.EqualValues(t, 1, stats.Counts[session.CountRetired])
	})

	t.Run("gives nothing with a wrong password", func(t *testing.T) {
		t.Parallel()
		got, stats, err := crawl(t, wiki.ServeHTTP, "matcha", engine.Config{})
		assert.Error(t, err)
		assert.Contains(t, stats.Examples["logged out"], "log in as ann: Sorry, username or password was wrong.")
		assert.Empty(t, got)
	})
}
