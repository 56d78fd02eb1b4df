package media

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// BenchmarkVersus downloads an item's files. The library side is net/http into a synced file that is then renamed,
// with its checksum. What is allocated does not grow with a file's size.
func BenchmarkVersus(b *testing.B) {
	for _, c := range []struct {
		name         string
		count, bytes int
	}{
		{"images/small", 20, 32 << 10},
		{"images/large", 200, 32 << 10},
		{"file/small", 1, 8 << 20},
		{"file/large", 1, 80 << 20},
	} {
		b.Run(c.name, func(b *testing.B) {
			content := make([]byte, c.bytes)
			s := newSite(b, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(len(content)))
				w.Write(content)
			})
			s.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = filesAtOnce
			var links []string
			for i := range c.count {
				links = append(links, fmt.Sprintf("%s/%d.bin", s.URL, i))
			}
			side := func(name string, download func(dir string) []File) {
				b.Run(name, func(b *testing.B) {
					want := fmt.Sprintf("%x", sha256.Sum256(content))
					b.ReportAllocs()
					b.SetBytes(int64(c.count * c.bytes))
					for b.Loop() {
						files := download(b.TempDir())
						require.Len(b, files, c.count)
						for _, file := range files {
							require.Equal(b, want, file.SHA256)
						}
					}
				})
			}
			side("trawl", func(dir string) []File { return s.download(b, Options{Dir: dir}, links...) })
			side("library", func(dir string) []File {
				files := make([]File, len(links))
				var group errgroup.Group
				group.SetLimit(filesAtOnce)
				for i, link := range links {
					group.Go(func() (err error) {
						files[i].SHA256, err = saveDirectly(s.Client(), link, filepath.Join(dir, strconv.Itoa(i)))
						return err
					})
				}
				require.NoError(b, group.Wait())
				return files
			})
		})
	}
}

func saveDirectly(client *http.Client, url, path string) (sum string, err error) {
	res, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	file, err := os.Create(path + ".part")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), res.Body)
	return hex.EncodeToString(hash.Sum(nil)), cmp.Or(err, file.Sync(), file.Close(), os.Rename(file.Name(), path))
}
