package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/cli/service"
	"github.com/trawl/trawl/engine"
)

const (
	loopback     = "127.0.0.1"
	servePort    = "6800"
	tokenVar     = "CRAWL_TOKEN"
	shutdownTime = time.Second
)

// dashboardTopic is the web server of a single crawl or of the service.
type dashboardTopic struct {
	show    bool
	listen  string
	maxJobs int
}

func (t *dashboardTopic) define(_ *app, flags *pflag.FlagSet) {
	t.maxJobs = service.DefaultMaxRunning
	flags.BoolVar(&t.show, "dashboard", false, "show the crawl on a web page while it runs")
	flags.Var(listenAddress(&t.listen), "listen",
		"where serve or --dashboard listens; on "+loopback+", at "+servePort+" or any free port, by default")
	flags.Var(count(&t.maxJobs, 1), "max-jobs", "how many jobs serve runs at once")
}

// listenAddress is HOST:PORT, or a port on loopback.
func listenAddress(p *string) value {
	return value{"HOST:PORT", func() string { return *p }, func(text string) error {
		if !strings.Contains(text, ":") {
			text = net.JoinHostPort(loopback, text)
		}
		_, port, err := net.SplitHostPort(text)
		if _, invalid := strconv.ParseUint(port, 10, 16); err != nil || invalid != nil {
			return errors.New("give an address such as 127.0.0.1:6800, or a port")
		}
		*p = text
		return nil
	}}
}

func (t *dashboardTopic) apply(a *app, p *plan) error {
	if !t.show {
		if a.sources["listen"] == fromFlag {
			return usage(errors.New("--listen is for serve and for --dashboard; add --dashboard"))
		}
		return nil
	}
	crawl := service.Crawl{Spider: p.recipe.Name()}
	crawl.Watch(&p.config)
	p.before = append(p.before, func(eng *engine.Engine[any]) error {
		server, err := a.listen("0")
		if err != nil {
			return err
		}
		p.cleanup = append(p.cleanup, server.close)
		crawl.Engine, crawl.Fill = eng, a.output.fill.meter
		dashboard, err := service.NewDashboard(crawl, server.token)
		if err != nil {
			return usage(fmt.Errorf("%s: %w", tokenVar, err))
		}
		p.sinks = append(p.sinks, dashboard)
		p.cleanup = append(p.cleanup, func() error { dashboard.Close(); return nil })
		server.start(a, dashboard)
		return nil
	})
	return nil
}

// A webServer serves the service or a dashboard.
type webServer struct {
	listener net.Listener
	token    string
	made     bool // the token is not the user's own, so it must be shown

	server *http.Server
	ended  chan struct{}
	err    error // why it has ended
}

func (a *app) listen(defaultPort string) (*webServer, error) {
	listener, err := net.Listen("tcp", cmp.Or(a.dashboard.listen, net.JoinHostPort(loopback, defaultPort)))
	if err != nil {
		return nil, fmt.Errorf("%w; name another address with --listen", err)
	}
	own := strings.TrimSpace(a.getenv(tokenVar))
	return &webServer{listener: listener, token: cmp.Or(own, rand.Text()), made: own == ""}, nil
}

// start serves handler, and tells the user where.
func (s *webServer) start(a *app, handler http.Handler) {
	s.server = &http.Server{
		Handler: handler, MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		s.err = s.server.Serve(s.listener)
	}()

	address := *s.listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		a.log.Warn("other machines can connect, and the token travels unencrypted; put a TLS proxy in front")
	}
	if address.IP.IsUnspecified() {
		address.IP = net.ParseIP(loopback)
	}
	if s.made {
		fmt.Fprintf(a.console, "Dashboard: http://%s/#token=%s\n", &address, s.token)
	} else {
		fmt.Fprintf(a.console, "Dashboard: http://%s/ (the token is in %s)\n", &address, tokenVar)
	}
}

func (s *webServer) close() error {
	if s.server == nil {
		return s.listener.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		s.server.Close()
	}
	if <-s.ended; errors.Is(s.err, http.ErrServerClosed) {
		return nil
	}
	return s.err
}
