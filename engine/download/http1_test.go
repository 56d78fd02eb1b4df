package download

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/textproto"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

type scriptedConn struct {
	net.Conn
	script io.Reader
}

func (c scriptedConn) Read(p []byte) (int, error) { return c.script.Read(p) }

func throughRepair(t *testing.T, script io.Reader) []byte {
	c := &http1Conn{Conn: scriptedConn{script: script}}
	c.expect("")
	out, err := io.ReadAll(c)
	require.NoError(t, err)
	return out
}

func FuzzRepair(f *testing.F) {
	for _, seed := range []string{
		"HTTP/1.1 200 OK\r\nA: b\r\n c\r\noops\r\n\r\nbody\r\n\r\n", "\r\nhttp/1 404\n\x00: \x01\nA : \x7f\n\n",
		"HTTP/1.1 103 x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1,x\r\nTransfer-Encoding: gzip,chunked\r\n\r\n",
		"HTTP/\x000\n\n", "HTT", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, response []byte) {
		whole := throughRepair(t, bytes.NewReader(response))
		inPieces := throughRepair(t, iotest.DataErrReader(iotest.OneByteReader(bytes.NewReader(response))))
		require.Equal(t, whole, inPieces, "how it arrives makes no difference")

		end := endOfHead(response)
		if !bytes.HasPrefix(response, []byte("HTTP/")) || end < 0 || end > maxHead {
			return
		}
		head := repairHead(nil, response[:end])
		require.Equal(t, head, repairHead(nil, head), "a repaired head is sound")
		_, fields, _ := bytes.Cut(head, []byte("\n"))
		_, err := textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader()
		require.NoError(t, err)
		if !isInterim(head) {
			require.Equal(t, append(head, response[end:]...), whole, "the body is untouched")
		}
	})
}
