package download

import (
	"container/list"
	"net"
	"sync"
	"sync/atomic"
)

// connections are the open sockets of a downloader. They are bounded here because the limits of net/http leave out
// HTTP/2, of which a broad crawl would keep a connection for every host.
type connections struct {
	limit int
	mu    sync.Mutex
	byUse list.List // of *conn, the last used first
}

type conn struct {
	net.Conn
	address string
	all     *connections
	place   *list.Element
	users   atomic.Int32
}

func (cs *connections) add(socket net.Conn, address string) *conn {
	c := &conn{Conn: socket, address: address, all: cs}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for place := cs.byUse.Back(); place != nil && cs.byUse.Len() >= cs.limit; {
		old, _ := place.Value.(*conn)
		place = place.Prev()
		if old.users.Load() == 0 {
			cs.byUse.Remove(old.place)
			_ = old.Conn.Close() // net/http notices and forgets it
		}
	}
	c.place = cs.byUse.PushFront(c)
	return c
}

func (cs *connections) closeAll() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for cs.byUse.Len() > 0 {
		c, _ := cs.byUse.Remove(cs.byUse.Front()).(*conn)
		_ = c.Conn.Close()
	}
}

// underlying returns the socket below any layers of TLS and header repair.
func underlying(c net.Conn) *conn {
	for {
		layer, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			socket, _ := c.(*conn)
			return socket
		}
		c = layer.NetConn()
	}
}

// use keeps the connection open until release.
func (c *conn) use() {
	c.all.mu.Lock()
	defer c.all.mu.Unlock()
	c.users.Add(1)
	c.all.byUse.MoveToFront(c.place)
}

func (c *conn) release() { c.users.Add(-1) }

func (c *conn) Close() error {
	c.all.mu.Lock()
	c.all.byUse.Remove(c.place)
	c.all.mu.Unlock()
	return c.Conn.Close()
}
