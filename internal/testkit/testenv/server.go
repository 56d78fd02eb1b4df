package testenv

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

const (
	startLimit = time.Minute // generous, for a loaded machine
	stopLimit  = 10 * time.Second
)

// FreePort returns a TCP port on 127.0.0.1 that nothing listens on now.
func FreePort(t testing.TB) int {
	t.Helper()
	ports, err := FreePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	return ports[0]
}

// FreePorts is [FreePort] outside a test, for n different ports.
func FreePorts(n int) ([]int, error) {
	// A child holds a copy of these listeners from its fork to its exec, and Launch would take that for the server.
	defer holdForks()()
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer listener.Close()
		if err := reserve(listener); err != nil {
			return nil, fmt.Errorf("reserve a port: %w", err)
		}
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

// reserve leaves a connection to the listener in TIME_WAIT. For a minute Linux then gives its port to no other test that
// asks for a free one, while a server that names it and sets SO_REUSEADDR can bind it.
func reserve(listener net.Listener) error {
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	accepted, err := listener.Accept()
	if err != nil {
		return err
	}
	return accepted.Close() // the side that closes first is the one that waits
}

// A Server is a running process that listens on loopback.
type Server struct {
	Addr string // 127.0.0.1 and the port

	cmd    *exec.Cmd
	output bytes.Buffer // read only after ended is closed
	ended  chan struct{}
}

// Start runs cmd, which must stay in the foreground, and waits until it accepts connections on a port of 127.0.0.1.
// The test's cleanup stops it, and logs its output if the test has failed.
func Start(t testing.TB, cmd *exec.Cmd, port int) *Server {
	t.Helper()
	s, err := Launch(cmd, port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Stop()
		if t.Failed() {
			t.Logf("output of %s:\n%s", cmd.Path, &s.output)
		}
	})
	return s
}

// Launch is [Start] for TestMain or a benchmark program. The caller stops the server.
func Launch(cmd *exec.Cmd, port int) (*Server, error) {
	s := &Server{Addr: fmt.Sprint("127.0.0.1:", port), cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	cmd.WaitDelay = time.Second // its children may outlive it and hold the output open
	endWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	go func() {
		defer close(s.ended)
		_ = cmd.Wait() // the result stays in cmd.ProcessState
	}()
	deadline := time.After(startLimit)
	for {
		if conn, err := net.Dial("tcp", s.Addr); err == nil {
			conn.Close()
			return s, nil
		}
		select {
		case <-s.ended:
			return nil, fmt.Errorf("%s ended before it listened (%s):\n%s", cmd.Path, cmd.ProcessState, &s.output)
		case <-deadline:
			s.Kill()
			return nil, fmt.Errorf("%s did not listen on %s within %s:\n%s", cmd.Path, s.Addr, startLimit, &s.output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop interrupts the server and waits for its end, killing it if it lingers. It may be called again. To nginx, Redis
// and PostgreSQL alike, an interrupt means "shut down now, without waiting for clients".
func (s *Server) Stop() {
	s.Signal(syscall.SIGINT)
	select {
	case <-s.ended:
	case <-time.After(stopLimit):
		s.Kill()
	}
}

// Kill ends the server as a crash would, and waits for its end.
func (s *Server) Kill() {
	s.Signal(os.Kill)
	<-s.ended
}

// Signal sends a signal to the server, unless it has ended.
func (s *Server) Signal(signal os.Signal) { _ = s.cmd.Process.Signal(signal) }
