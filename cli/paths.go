package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	placeholders "github.com/trawl/trawl/internal/placeholder"
)

// namedFiles are the files that a command is told to read and to write. It refuses to write one that has another use
// too, under whatever name.
type namedFiles []namedFile

type namedFile struct {
	label   string // as the user gave it
	written bool
	batches bool        // it stands for a series of numbered files
	path    string      // absolute, and without symbolic links; or an object's URL
	info    os.FileInfo // nil if there is no such file yet
}

// read notes the file that a setting reads, if it names one.
func (files *namedFiles) read(setting, path string) error {
	if path == "" {
		return nil
	}
	return files.add(fileAt(setting+" "+path, path))
}

// redirected notes a standard stream, which the shell may have opened on a file.
func (files *namedFiles) redirected(label string, stream any, written bool) error {
	if file, ok := stream.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return files.add(namedFile{label: label, written: written, info: info})
		}
	}
	return nil
}

func (files *namedFiles) add(file namedFile) error {
	if file.info != nil && !file.info.Mode().IsRegular() {
		return nil // a device or a pipe has nothing to lose
	}
	for _, other := range *files {
		if (file.written || other.written) && (file.covers(other) || other.covers(file)) {
			return usage(fmt.Errorf("%s and %s are the same file; give each its own", other.label, file.label))
		}
	}
	*files = append(*files, file)
	return nil
}

func (f namedFile) covers(other namedFile) bool {
	switch {
	case f.batches && !other.batches:
		dir, name := filepath.Split(other.path)
		unnumbered := strings.NewReplacer("-"+placeholders.Batch, "", placeholders.Batch, "").Replace(f.path)
		number := regexp.MustCompile(`-?\d{5,}`)
		for _, at := range number.FindAllStringIndex(name, -1) {
			if dir+name[:at[0]]+name[at[1]:] == unnumbered {
				return true
			}
		}
		return false
	case f.batches != other.batches:
		return false
	case f.info != nil && other.info != nil:
		return os.SameFile(f.info, other.info)
	}
	return f.path == other.path
}

func fileAt(label, path string) namedFile {
	if isS3(path) {
		return namedFile{label: label, path: "s3" + path[len("s3"):]}
	}
	info, _ := os.Stat(path) // whoever opens it reports why there is none
	if target, err := os.Readlink(path); err == nil && filepath.IsAbs(target) {
		path = target
	} else if err == nil {
		path = filepath.Join(filepath.Dir(path), target)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(dir, filepath.Base(path))
	}
	return namedFile{label: label, path: path, info: info}
}

// checkFilePath refuses, before the crawl, a path at which no file can be made.
func checkFilePath(setting, path string) error {
	if info, err := os.Stat(cmp.Or(path, ".")); err == nil && info.IsDir() {
		return usage(fmt.Errorf("%s %s is a folder; name a file", setting, cmp.Or(path, ".")))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return usage(fmt.Errorf("%s %s: there is no folder %s; make it first", setting, path, filepath.Dir(path)))
	}
	return nil
}
