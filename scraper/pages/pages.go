// Package pages is the sink that writes a Markdown file for each page, named after the page's URL.
package pages

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl/internal/folders"
	"github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper"
)

// The placeholders that a page's URL fills.
const (
	Path = "{path}"
	Host = "{host}"
)

// A Sink writes each item's field markdown to a file, with the other fields in YAML front matter. The field url names
// the file. It is a [scraper.ManagedSink].
//
// A file is replaced only by the page whose URL it has. Any other page of that name gets a hash added to its own.
type Sink struct {
	dir, name string // the folder, and the pattern within it

	job     scraper.Job
	root    *os.Root
	written map[[12]byte]source // by the hash of the URL
	renamed int64
	example string
}

// A source is the item that a file was written for.
type source struct {
	id     scraper.ItemID
	digest uint64
}

// New returns the sink for a pattern such as "out/{path}.md", which may also have {host}, {spider} and {time}.
func New(pattern string) (*Sink, error) {
	err := placeholder.Check(pattern, Host, Path)
	dir, name := filepath.Split(pattern)
	if err == nil && (strings.Count(pattern, Path) != 1 || !strings.Contains(name, Path) || path.Ext(name) != ".md") {
		err = fmt.Errorf("end the name in %s.md", Path)
	}
	if err != nil {
		return nil, fmt.Errorf("pages %s: %w", pattern, err)
	}
	if at := strings.Index(dir, Host); at >= 0 {
		dir, _ = filepath.Split(dir[:at])
	}
	return &Sink{dir: filepath.Clean(dir), name: filepath.ToSlash(pattern[len(dir):])}, nil
}

// Open makes the folder.
func (s *Sink) Open(_ context.Context, job scraper.Job) (err error) {
	s.job, s.written = job, map[[12]byte]source{}
	s.dir, s.name = placeholder.Fill(s.dir, job.Spider, job.Started), placeholder.Fill(s.name, job.Spider, job.Started)
	if err = os.MkdirAll(s.dir, 0o777); err == nil {
		s.root, err = os.OpenRoot(s.dir)
	}
	if err != nil {
		return s.explain(err)
	}
	draft, err := s.draft(nil)
	if err = errors.Join(err, s.root.Remove(draft)); err != nil {
		return s.explain(errors.Join(err, s.root.Close()))
	}
	return nil
}

// Write rejects an item that lacks url or markdown, or that has the url of an earlier one and other values. With
// the same ones it is that page once more, as when two entries of a list lead there.
func (s *Sink) Write(_ context.Context, items []scraper.Item) error {
	if s.root == nil {
		return s.explain(scraper.ErrWrapped)
	}
	rejected := map[int]error{}
	for i, item := range items {
		p, err := readPage(item.JSON, s.job.Incremental)
		sum := sha256.Sum256([]byte(p.url))
		hash := [12]byte(sum[:])
		if earlier, seen := s.written[hash]; err == nil && seen && earlier.id != item.ID {
			if earlier.digest == p.digest {
				continue
			}
			err = errors.New("an earlier item has the same url, and there is one file for each")
		}
		if err != nil {
			rejected[i] = s.explain(err)
			continue
		}
		s.written[hash] = source{item.ID, p.digest}
		if err := s.put(p, hash); err != nil {
			return s.explain(err)
		}
	}
	if len(rejected) > 0 {
		return &scraper.RejectedError{Causes: rejected}
	}
	return nil
}

func (s *Sink) put(p page, hash [12]byte) error {
	plain := fileName(s.name, p.url)
	hashed := fmt.Sprintf("%s-%x.md", strings.TrimSuffix(plain, ".md"), hash)
	if p.removed {
		for _, name := range []string{plain, hashed} {
			if s.isFileOf(p, name) {
				return s.root.Remove(name)
			}
		}
		return nil
	}
	draft, err := s.draft(p.content)
	defer func() { _ = s.root.Remove(draft) }() // It is gone if it was renamed.
	if err != nil {
		return err
	}
	if !s.isFileOf(p, hashed) { // A page keeps that name, even when the plain one has become free.
		if err := s.place(p, draft, plain); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	s.renamed, s.example = s.renamed+1, filepath.Join(s.dir, hashed)
	return s.place(p, draft, hashed)
}

// draft writes a hidden file, so that a page's own appears whole or not at all.
func (s *Sink) draft(content []byte) (name string, err error) {
	name = "." + rand.Text() + ".part"
	file, err := s.root.Create(name)
	if err != nil {
		return name, err
	}
	if _, err = file.Write(content); err == nil && s.job.Repeats {
		err = file.Sync()
	}
	return name, errors.Join(err, file.Close())
}

// place gives a draft a name, or returns [fs.ErrExist] if that is another's.
func (s *Sink) place(p page, draft, name string) error {
	if err := s.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return fmt.Errorf("make the folder for %s: %s", name, err.Error()) // not wrapped, for no other name would help
	}
	// Unlike a rename, a link cannot take a name that another worker has taken just now. Not every disk has links.
	err := s.root.Link(draft, name)
	if err != nil {
		if _, missing := s.root.Lstat(name); missing == nil && !s.isFileOf(p, name) {
			return &fs.PathError{Op: "write", Path: name, Err: fs.ErrExist}
		}
		err = s.root.Rename(draft, name)
	}
	if err == nil && s.job.Repeats {
		err = folders.Sync(filepath.Join(s.dir, path.Dir(name)))
	}
	return err
}

func (s *Sink) isFileOf(p page, name string) bool {
	file, err := s.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(p.head))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == p.head
}

// Renamed returns how many pages have found their name taken, and the file of one. Call it after the crawl.
func (s *Sink) Renamed() (pages int64, example string) { return s.renamed, s.example }

// Close reports a folder that was removed meanwhile.
func (s *Sink) Close(context.Context, scraper.Ending) error {
	opened, err := s.root.Stat(".")
	if named, _ := os.Stat(s.dir); err == nil && !os.SameFile(opened, named) {
		err = errors.New("the folder was removed or replaced during the crawl")
	}
	return s.explain(errors.Join(err, s.root.Close()))
}

func (s *Sink) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pages in %s: %w", s.dir, err)
}
