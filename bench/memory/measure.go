package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const killAtMiB = 3 << 10

type usage struct {
	peakMiB   int
	wall, cpu time.Duration
	summary   string
}

func (u usage) against(targetMiB int) string {
	result := fmt.Sprintf("%4d MiB  %5.1f s  %5.1f s of CPU", u.peakMiB, u.wall.Seconds(), u.cpu.Seconds())
	if u.peakMiB >= targetMiB {
		result += "  MISSED"
	}
	return result
}

func measure(program string, args []string, stdout io.Writer) (used usage, err error) {
	ctx, kill := context.WithTimeout(context.Background(), 5*time.Minute)
	defer kill()
	var summary bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = stdout, &summary
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return used, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for running := true; running; {
		select {
		case err = <-ended:
			running = false
		case <-time.After(10 * time.Millisecond):
			if used.peakMiB = max(used.peakMiB, peakMiB(cmd.Process.Pid)); used.peakMiB > killAtMiB {
				kill()
			}
		}
	}
	if err != nil {
		return used, fmt.Errorf("%w at %d MiB\n%s", err, used.peakMiB, &summary)
	}
	used.wall, used.cpu, used.summary = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), summary.String()
	return used, nil
}

// peakMiB reads the process's own high-water mark. That of its resource usage starts at this program's.
func peakMiB(pid int) (mib int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		_, _ = fmt.Sscan(rest, &mib)
	}
	return mib >> 10
}
