package cli

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/trawl/trawl/internal/folders"
	placeholders "github.com/trawl/trawl/internal/placeholder"
	"github.com/trawl/trawl/scraper/objects"
)

// S3 lets -o, -O, --download-dir and --warc name s3://BUCKET/KEY. Pass s3.New.
func S3(newBucket func(name string, getenv func(string) string) (objects.Bucket, error)) Option {
	return func(a *app) { a.output.newBucket = newBucket }
}

func isS3(output string) bool { return schemeOf(output) == "s3" }

// bucketOf reads s3://BUCKET/KEY. The key is taken as it is written, with no escapes.
func (a *app) bucketOf(url string) (bucket objects.Bucket, key string, err error) {
	name, key, _ := strings.Cut(url[len("s3://"):], "/")
	switch {
	case a.output.newBucket == nil:
		return nil, "", leftOut("S3", "scraper/objects/s3", "cli.S3(s3.New)")
	case strings.ContainsAny(name, ":@"): // not shown, for it may hold a secret
		return nil, "", errors.New("s3:// takes only a bucket and a key; " +
			"give the rest in AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if bucket, err = a.output.newBucket(name, a.getenv); err != nil {
		return nil, "", fmt.Errorf("%s: %w", url, err)
	}
	return bucket, key, nil
}

// refusedIsUsage makes a wrong bucket or credential a fault in the arguments.
func refusedIsUsage(err error) error {
	if errors.Is(err, objects.ErrRefused) {
		return usage(err)
	}
	return err
}

// staged returns the URL that this process is to write in place of url, and where its files wait for their upload.
func (a *app) staged(p *plan, url string, replace bool) (own, staging string, err error) {
	switch {
	case a.state.place == "":
		return url, "", nil
	case !isRedis(a.state.place):
		return url, filepath.Join(a.state.place, "uploads"), nil
	case replace && !strings.Contains(url, placeholders.Time):
		return "", "", fmt.Errorf("%s: each worker writes an object of its own, so none can replace the others'; "+
			"use -o, or put %s in the key", url, placeholders.Time)
	}
	cache, err := os.UserCacheDir()
	if own := a.getenv("XDG_CACHE_HOME"); own != "" {
		cache, err = own, nil
	}
	if err != nil {
		return "", "", fmt.Errorf("find a folder for the uploads: %w", err)
	}
	staging = filepath.Join(cache, "trawl", "uploads")
	worker, err := claimWorkerName(p, staging, url)
	if err != nil {
		return "", "", err
	}
	dir, name := path.Split(url)
	stem, _, _ := strings.Cut(name, ".")
	return dir + stem + "-" + worker + name[len(stem):], staging, nil
}

// claimWorkerName returns the host's name, and a number if another worker on it writes to url. A worker that is started
// again so finds what the last one has left.
func claimWorkerName(p *plan, dir, url string) (string, error) {
	host, err := os.Hostname()
	if err = cmp.Or(err, folders.Make(dir)); err != nil {
		return "", err
	}
	for n, name := 1, host; ; n, name = n+1, fmt.Sprintf("%s_%d", host, n+1) {
		lock := flock.New(filepath.Join(dir, fmt.Sprintf("%.12x.lock", sha256.Sum256([]byte(name+url)))))
		if mine, err := lock.TryLock(); mine || err != nil {
			p.cleanup = append(p.cleanup, lock.Close)
			return placeholders.Value(name), err
		}
	}
}
