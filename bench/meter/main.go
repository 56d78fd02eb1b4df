// Meter runs a command and prints its wall time and CPU time in nanoseconds and its peak memory in KiB. The command's
// own output goes to standard error.
//
// It is a program of its own because Linux starts a child's peak memory at that of its parent, and the benchmark, with
// its servers and items, is larger than some of the crawlers that it measures.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: meter COMMAND [ARGUMENT...]")
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	wall, state := time.Since(start), cmd.ProcessState
	fmt.Printf("%d %d %d\n", wall, state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss)
}
