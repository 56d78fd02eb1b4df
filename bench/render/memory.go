package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func showMemory(urls []string, tabs int) error {
	fmt.Println("pages  crawler MiB  browser MiB (proportional set size)")
	done, step := 0, max(len(urls)/20, 1)
	return trawl(urls, tabs, "", func() {
		if done++; done%step == 0 {
			self := strconv.Itoa(os.Getpid())
			fmt.Printf("%5d  %11d  %11d\n", done, kibOf(self)>>10, kibBelow(self)>>10)
		}
	})
}

// kibBelow adds up a process's descendants. One that ends meanwhile counts as nothing.
func kibBelow(pid string) (kib int) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			kib += kibOf(child) + kibBelow(child)
		}
	}
	return kib
}

func kibOf(pid string) (kib int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(rest, &kib)
	return kib
}
