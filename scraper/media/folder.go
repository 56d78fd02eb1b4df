package media

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"mime"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/weburl"
)

// The folder's own sub-folders. The index carries its format's version in its name.
const (
	indexDir = ".trawl/index-v1"
	partsDir = ".trawl/parts"
)

// A folder holds the files. No name or symbolic link leads out of it.
type folder struct{ *os.Root }

// openFolder makes the folder only for the crawl's first item. If it is gone later, so are the earlier items' files.
func (c *crawl) openFolder(dir string) (folder, error) {
	first := false
	c.begin.Do(func() { first, c.began, c.unmade = true, time.Now(), os.MkdirAll(dir, 0o777) })
	if c.unmade != nil {
		return folder{}, c.unmade
	}
	root, err := os.OpenRoot(dir)
	if err == nil && first {
		folder{root}.sweep()
	}
	return folder{root}, err
}

// sweep removes what killed processes have left half written. What cannot be removed does no harm.
func (f folder) sweep() {
	parts, _ := fs.ReadDir(f.FS(), partsDir)
	for _, part := range parts {
		if info, err := part.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = f.Remove(path.Join(partsDir, part.Name()))
		}
	}
}

func (f folder) stat(name string) (size int64, written time.Time, err error) {
	info, err := f.Stat(name)
	if err != nil {
		return 0, time.Time{}, err
	}
	return info.Size(), info.ModTime(), nil
}

func (f folder) open(name string) (readable, error) { return f.Open(name) }

func (f folder) readEntry(name string) ([]byte, error) { return f.ReadFile(name) }

// writeEntry does not sync, for an entry that a crash tears only costs a download.
func (f folder) writeEntry(name string, data []byte) error {
	return f.within(indexDir, 0o700, func() error { return f.WriteFile(name, data, 0o600) })
}

// within makes dir only if try misses it, which spares all but the first file several system calls.
func (f folder) within(dir string, mode fs.FileMode, try func() error) error {
	if err := try(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := f.MkdirAll(dir, mode); err != nil {
		return err
	}
	return try()
}

func (f folder) write(name, _ string, fill func(io.Writer) error) error {
	var file *os.File
	part := path.Join(partsDir, rand.Text())
	err := f.within(partsDir, 0o700, func() (err error) {
		file, err = f.Create(part)
		return err
	})
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file), file.Sync(), file.Close()); err == nil {
		err = f.within(path.Dir(name), 0o777, func() error { return f.Rename(part, name) })
	}
	if err != nil {
		_ = f.Remove(part)
	}
	return err
}

func urlHash(url string) string {
	sum := sha256.Sum256([]byte(url))
	return hex.EncodeToString(sum[:12])
}

// fileName returns a hash of the URL, followed by what is safe of the name that the URL ends in.
func fileName(url, mediaType string) string {
	target, _, _ := strings.Cut(weburl.Split(url).Target, "?")
	name := strings.Trim(weburl.ForFileName(target[strings.LastIndexByte(target, '/')+1:]), ".")
	const longest = 100
	name = strings.ToValidUTF8(name[max(len(name)-longest, 0):], "") // the end has the extension
	// A script's extension says nothing of what it serves.
	extension := path.Ext(name)
	if slices.Contains([]string{"", ".php", ".asp", ".aspx", ".ashx", ".jsp", ".cgi"}, strings.ToLower(extension)) {
		name = strings.TrimSuffix(name, extension) + extensionFor(mediaType)
	}
	if name != "" && name[0] != '.' {
		name = "-" + name
	}
	return urlHash(url) + name
}

// extensionFor returns the extension that is named like the type, such as .png for image/png, if there is one.
func extensionFor(mediaType string) string {
	subtype, _, _ := strings.Cut(path.Base(mediaType), "+")
	if known, _ := mime.ExtensionsByType(mediaType); slices.Contains(known, "."+subtype) {
		return "." + subtype
	}
	return ""
}
