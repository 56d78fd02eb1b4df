package cli

import (
	"errors"

	"github.com/trawl/trawl/engine"
)

// The exit codes are a contract: scripts depend on them.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitLost        = 3
	exitInterrupted = 130
)

// An exitError is an error that knows its exit code.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// usage marks err, unless nil, as a fault in the arguments or settings.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, exitUsage}
}

func exitCode(err error) int {
	if err == nil {
		return exitOK
	}
	// Of several errors the gravest counts, which has the lowest code: a feed may fail to close after a lossy crawl.
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		code := exitInterrupted
		for _, err := range joined.Unwrap() {
			code = min(code, exitCode(err))
		}
		return code
	}
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	if errors.As(err, new(*engine.LostError)) || errors.As(err, new(*engine.CheckError)) ||
		errors.Is(err, engine.ErrTooManyErrors) {
		return exitLost
	}
	return exitFailed
}
