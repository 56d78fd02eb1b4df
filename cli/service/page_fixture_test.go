package service_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/testkit/testenv"
)

// A lampShop has 30 products on its first page. Its page /more links to three that are missing and three that break.
type lampShop struct {
	url                string
	mended, redesigned atomic.Bool
}

func serveLamps(t *testing.T) *lampShop {
	shop := &lampShop{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/":
			class := map[bool]string{false: "price", true: "cost"}[shop.redesigned.Load()]
			fmt.Fprint(w, `<html><title>Lamps</title><a href="/more">More</a><ul>`)
			for n := range 30 {
				fmt.Fprintf(w, `<li class="product"><h2>Lamp no%02d %s</h2><span class=%q>$%d.50</span></li>`,
					n, html.EscapeString(markup), class, 10+n)
			}
		case path == "/more":
			fmt.Fprint(w, `<html><title>More</title>`)
			for n := range 3 {
				fmt.Fprintf(w, `<a href="/missing/%d"></a><a href="/broken/%d"></a>`, n, n)
			}
		case !strings.HasPrefix(path, "/broken/"):
			http.NotFound(w, r)
		case !shop.mended.Load():
			w.WriteHeader(http.StatusInternalServerError)
		default:
			fmt.Fprint(w, `<html><p class="product"><b class="price">$1</b>`)
		}
	}))
	t.Cleanup(server.Close)
	shop.url = server.URL
	return shop
}

// order returns a job that takes the products, with further arguments.
func (s *lampShop) order(name string, more ...string) string {
	args := append(more, `"each": ".product"`, `"field": ["name=h2", "price=.price"]`, fmt.Sprintf(`"url": %q`, s.url))
	return fmt.Sprintf(`{"name": %q, "spider": "site", "args": {%s}}`, name, strings.Join(args, ", "))
}

func withoutRetries(dir string) service.Config {
	config := configIn(dir)
	config.Engine.Retries = engine.None
	return config
}

// behindNginx returns the https URL at which nginx serves upstream, under a prefix of which that knows nothing.
func behindNginx(t *testing.T, upstream string) string {
	nginx, dir := testenv.Program(t, "nginx", "nginx", "/usr/sbin"), t.TempDir()
	lender := httptest.NewTLSServer(nil) // of its certificate
	lender.Close()
	certificate := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.pem"), slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), 0o600))

	port, config := testenv.FreePort(t), filepath.Join(dir, "nginx.conf")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
		daemon off; master_process off; pid nginx.pid; error_log stderr crit;
		events {}
		http {
			access_log off;
			client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
			server {
				listen 127.0.0.1:%d ssl;
				ssl_certificate tls.pem; ssl_certificate_key tls.pem;
				location /tools/trawl/ { proxy_pass %s/; }
			}
		}`, port, upstream), 0o600))
	return "https://" + testenv.Start(t, exec.Command(nginx, "-p", dir, "-c", config), port).Addr + "/tools/trawl"
}
