package feed_test

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A mishap is what befalls a feed at one of its steps.
type mishap int

const (
	kill      mishap = iota // the process dies, perhaps within a write
	powerLoss               // and what was not synced is lost in any part
	fullDisk                // the step fails, and the process goes on
)

// A disk watches a feed's folder, knows what of it is synced, and at one step brings about a mishap.
type disk struct {
	t      testing.TB
	root   string
	random *rand.Rand
	mishap mishap
	at     int // counts down to the mishap

	nodes  []*node
	synced map[string]*node // by path
}

// A node is a file or folder, whatever names it has.
type node struct {
	file           *os.File // also keeps its number from being used again
	info           fs.FileInfo
	synced, before []byte
}

// A crash is the value of the panic that stands for the end of the process.
type crash struct{ root string }

func watch(t testing.TB, root string, random *rand.Rand, m mishap, at int) *disk {
	d := &disk{t: t, root: root, random: random, mishap: m, at: at}
	d.synced = d.list()
	for _, n := range d.nodes {
		n.synced, n.before = n.content(), n.content()
	}
	return d
}

func (d *disk) close() {
	for _, n := range d.nodes {
		n.file.Close()
	}
}

func (n *node) content() []byte {
	data, _ := io.ReadAll(io.NewSectionReader(n.file, 0, 1<<30)) // A folder has none.
	return data
}

func (d *disk) node(path string) *node {
	info, err := os.Stat(path)
	require.NoError(d.t, err)
	if i := slices.IndexFunc(d.nodes, func(n *node) bool { return os.SameFile(n.info, info) }); i >= 0 {
		return d.nodes[i]
	}
	file, err := os.Open(path)
	require.NoError(d.t, err)
	d.nodes = append(d.nodes, &node{file: file, info: info})
	return d.nodes[len(d.nodes)-1]
}

func (d *disk) list() map[string]*node {
	all := map[string]*node{}
	require.NoError(d.t, filepath.WalkDir(d.root, func(path string, _ fs.DirEntry, err error) error {
		all[path] = d.node(path)
		return err
	}))
	return all
}

func (d *disk) Step() error {
	switch d.at--; {
	case d.at == 0:
		for _, n := range d.list() {
			n.before = n.content()
		}
	case d.at == -1 && d.mishap == fullDisk:
		return syscall.ENOSPC
	case d.at == -1:
		panic(crash{d.remains()})
	}
	return nil
}

func (d *disk) Sync(file *os.File) error {
	if err := d.Step(); err != nil || d.at < 0 {
		return err
	}
	n := d.node(file.Name())
	if n.synced = n.content(); n.info.IsDir() {
		maps.DeleteFunc(d.synced, func(path string, _ *node) bool { return filepath.Dir(path) == file.Name() })
		for path, child := range d.list() {
			if filepath.Dir(path) == file.Name() {
				d.synced[path] = child
			}
		}
	}
	return nil
}

// remains copies what the mishap leaves to a new folder.
func (d *disk) remains() string {
	now := d.list()
	paths := slices.Concat(slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(d.synced)))
	slices.Sort(paths)
	root, copies := d.t.TempDir(), map[*node]string{}
	for _, path := range slices.Compact(paths)[1:] {
		n := now[path]
		if d.mishap == powerLoss && d.random.IntN(2) == 0 {
			n = d.synced[path]
		}
		to := root + path[len(d.root):]
		switch _, orphan := os.Stat(filepath.Dir(to)); {
		case n == nil || orphan != nil:
		case n.info.IsDir():
			require.NoError(d.t, os.Mkdir(to, 0o700))
		case copies[n] != "":
			require.NoError(d.t, os.Link(copies[n], to))
		default:
			require.NoError(d.t, os.WriteFile(to, d.survivor(n), 0o600))
			copies[n] = to
		}
	}
	return root
}

func (d *disk) survivor(n *node) []byte {
	old, now := n.before, n.content()
	if d.mishap == powerLoss {
		old = n.synced
	}
	if bytes.Equal(now, n.synced) || d.random.IntN(3) == 0 {
		return now
	}
	cut := d.random.IntN(len(now) + 1)
	torn := append(now[:cut:cut], old[min(cut, len(old)):]...)
	if d.mishap == powerLoss && d.random.IntN(2) == 0 {
		torn = append(torn, make([]byte, max(0, len(now)-len(torn)))...) // The size was stored before the data.
	}
	return torn
}
