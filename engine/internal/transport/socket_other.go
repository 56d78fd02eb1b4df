//go:build !unix

package transport

import (
	"math"
	"os"
	"syscall"
)

const canProbe = false

// errRefused is WSAECONNREFUSED, which on Windows does not match syscall.ECONNREFUSED.
const errRefused = syscall.Errno(10061)

// readNow finds nothing, since sockets here cannot be read without waiting.
func readNow(syscall.RawConn, []byte) (int, error) { return 0, os.ErrDeadlineExceeded }

func openFileLimit() int { return math.MaxInt32 }
