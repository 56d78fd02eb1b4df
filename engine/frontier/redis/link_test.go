package redis_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A link is a proxy between workers and their server, which a test can make fail.
type link struct {
	url    string
	server atomic.Value // the address for new connections

	cut       atomic.Bool  // no request gets through
	cutAt     atomic.Value // a string; the link is cut at the first request that contains it
	loseEvery atomic.Int64 // of so many exchanges, one is run but its reply is lost with the connection
	exchanges atomic.Int64
}

func newLink(t *testing.T, server string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{url: "redis://" + listener.Addr().String()}
	l.server.Store(server)
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			worker, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.serve(worker, l.server.Load().(string)) })
		}
	})
	return l
}

func (l *link) serve(worker net.Conn, address string) {
	defer worker.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var replies sync.WaitGroup
	defer replies.Wait()
	defer server.Close()

	var lose atomic.Bool
	replies.Go(func() {
		defer worker.Close()
		pass(worker, server, func([]byte) bool { return !lose.Load() })
	})
	pass(server, worker, func(request []byte) bool {
		if at, ok := l.cutAt.Load().(string); ok && bytes.Contains(request, []byte(at)) {
			l.cut.Store(true)
		}
		if bytes.Contains(request, []byte("EVALSHA")) {
			n, every := l.exchanges.Add(1), l.loseEvery.Load()
			lose.Store(every > 0 && n%every == 0)
		}
		return !l.cut.Load()
	})
}

// pass copies as long as each piece is let through.
func pass(to io.Writer, from io.Reader, let func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !let(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
