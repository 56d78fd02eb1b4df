//go:build unix

package transport

import (
	"io"
	"math"
	"os"
	"syscall"
)

const canProbe = true

const errRefused = syscall.ECONNREFUSED

// readNow reads what has arrived. If that is nothing, the error is that of a deadline, which TLS survives.
func readNow(raw syscall.RawConn, p []byte) (int, error) {
	if raw == nil {
		return 0, os.ErrDeadlineExceeded
	}
	var result struct {
		n   int
		err error
	}
	switch err := raw.Control(func(fd uintptr) { result.n, result.err = syscall.Read(int(fd), p) }); {
	case err != nil:
		return 0, err
	case result.err == syscall.EAGAIN: //nolint:errorlint // straight from the system
		return 0, os.ErrDeadlineExceeded
	case result.n <= 0:
		return 0, io.EOF
	}
	return result.n, nil
}

func openFileLimit() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return math.MaxInt32
	}
	return int(min(files.Cur, math.MaxInt32))
}
