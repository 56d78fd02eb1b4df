// Package docsites serves real sites to tests and benchmarks: the HTML manuals that Debian ships for Python,
// PostgreSQL, SQLite and Git, each on a loopback port of its own, by nginx.
package docsites

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trawl/trawl/internal/testkit/testenv"
)

// A Site is a folder of static files with an index.html.
type Site struct {
	Package string // the Debian package that installs it
	Root    string
	Gzipped bool   // each file lies in Root as NAME.gz, and is sent with Content-Encoding: gzip
	Charset string // for the Content-Type, if any
}

// All returns the four sites, the smallest first.
func All() []Site {
	return []Site{
		{Package: "git-doc", Root: "/usr/share/doc/git-doc"},
		{Package: "postgresql-doc-15", Root: "/usr/share/doc/postgresql-doc-15/html"},
		{Package: "sqlite3-doc", Root: "/usr/share/doc/sqlite3"},
		{Package: "python3.11-doc", Root: "/usr/share/doc/python3.11/html"},
	}
}

const nginxFolder = "/usr/sbin" // not on an ordinary user's PATH

// Start serves a site until the test ends, and returns the URL of its index.html.
func Start(t testing.TB, site Site) string {
	t.Helper()
	testenv.Program(t, "nginx", "nginx", nginxFolder)
	testenv.Folder(t, site.Root, site.Package)
	urls, stop, err := Serve(t.TempDir(), site)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return urls[0]
}

// Serve is [Start] outside a test, for one or more sites. nginx keeps its own files in dir.
func Serve(dir string, sites ...Site) (urls []string, stop func(), err error) {
	nginx, err := testenv.LookPath("nginx", nginxFolder)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; install the Debian package nginx", err)
	}
	ports, err := testenv.FreePorts(len(sites))
	if err != nil {
		return nil, nil, err
	}
	var servers strings.Builder
	for i, site := range sites {
		if _, err := os.Stat(site.Root); err != nil {
			return nil, nil, fmt.Errorf("%w; install the Debian package %s", err, site.Package)
		}
		gzipStatic := "off"
		if site.Gzipped {
			gzipStatic = "always"
		}
		fmt.Fprintf(&servers, "server { listen 127.0.0.1:%d; root %q; gzip_static %s; charset %s; }\n",
			ports[i], site.Root, gzipStatic, cmp.Or(site.Charset, "off"))
		urls = append(urls, fmt.Sprintf("http://127.0.0.1:%d/index.html", ports[i]))
	}
	path := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, config, &servers), 0o600); err != nil {
		return nil, nil, err
	}
	// nginx opens its ports in order, so the last stands for all.
	server, err := testenv.Launch(exec.Command(nginx, "-p", dir, "-c", path), ports[len(ports)-1])
	if err != nil {
		return nil, nil, err
	}
	return urls, server.Stop, nil
}

// config keeps nginx to one process, which stays the user that started it and writes nothing outside its folder.
const config = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr crit;
events {}
http {
	types { text/html html; text/plain txt; }
	default_type application/octet-stream;
	access_log off;
	sendfile on;
	tcp_nopush on;
	keepalive_requests 1000000;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	%s
}
`
