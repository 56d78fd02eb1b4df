// Package s3 is the [objects.Bucket] of Amazon S3, and of the servers that speak its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/trawl/trawl/scraper/objects"
)

const (
	writerField = "Trawl-Writer"
	partSize    = 16 << 20
	maxParts    = 10_000
)

type bucket struct {
	name   string
	client *minio.Client
}

// New returns the bucket of that name, and sends no request. The endpoint, the region and the credentials come from the
// usual AWS_ variables, which getenv looks up: pass [os.Getenv].
//
// The endpoint is AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL. Without AWS_REGION or AWS_DEFAULT_REGION, the server is
// asked for the region. AWS_SHARED_CREDENTIALS_FILE takes the place of ~/.aws/credentials; ~/.aws/config is not read.
func New(name string, getenv func(string) string) (objects.Bucket, error) {
	if err := s3utils.CheckValidBucketName(name); err != nil {
		return nil, fmt.Errorf("bucket %q: %w", name, err)
	}
	client, err := environment(getenv).client()
	if err != nil {
		return nil, err
	}
	return &bucket{name, client}, nil
}

func (b *bucket) URL(key string) string { return "s3://" + b.name + "/" + key }

// Check begins an upload and gives it up, which takes the right to write and no other.
func (b *bucket) Check(ctx context.Context, key string) error {
	core := minio.Core{Client: b.client}
	upload, err := core.NewMultipartUpload(ctx, b.name, key, minio.PutObjectOptions{})
	if err == nil {
		_ = core.AbortMultipartUpload(ctx, b.name, key, upload) // One that stays is empty and unseen.
	}
	return b.explain(err)
}

func (b *bucket) Stat(ctx context.Context, key string) (objects.Object, error) {
	info, err := b.client.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	return objectOf(info), b.explain(err)
}

func (b *bucket) List(ctx context.Context, prefix string) iter.Seq2[objects.Object, error] {
	return func(yield func(objects.Object, error) bool) {
		for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix}) {
			if !strings.HasSuffix(info.Key, "/") && !yield(objectOf(info), b.explain(info.Err)) {
				return
			}
		}
		if ctx.Err() != nil { // The listing ends in silence then.
			yield(objects.Object{}, ctx.Err())
		}
	}
}

func (b *bucket) Get(ctx context.Context, key string, w io.Writer) (objects.Object, error) {
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
	if err != nil {
		return objects.Object{}, b.explain(err)
	}
	defer body.Close()
	_, err = io.Copy(w, body)
	return objectOf(info), err
}

// Put streams each part from content, and so holds none in memory.
func (b *bucket) Put(ctx context.Context, key string, content *io.SectionReader, options objects.PutOptions) error {
	put := minio.PutObjectOptions{
		ContentType: cmp.Or(options.ContentType, mime.TypeByExtension(path.Ext(key))),
		PartSize:    uint64(content.Size()/(partSize*maxParts)+1) * partSize,
	}
	if options.Writer != "" {
		put.UserMetadata = map[string]string{writerField: options.Writer}
	}
	switch over := options.Over; {
	case over == nil || content.Size() > partSize: // The library would put the condition on the wrong request.
	case over.ETag == "":
		put.SetMatchETagExcept("*")
	default:
		put.SetMatchETag(over.ETag)
	}
	_, err := b.client.PutObject(ctx, b.name, key, io.NewSectionReader(content, 0, content.Size()), content.Size(), put)
	if options.Over != nil && minio.ToErrorResponse(err).StatusCode == http.StatusNotImplemented {
		options.Over = nil
		return b.Put(ctx, key, content, options)
	}
	return b.explain(err)
}

func (b *bucket) Remove(ctx context.Context, key string) error {
	return b.explain(b.client.RemoveObject(ctx, b.name, key, minio.RemoveObjectOptions{}))
}

func objectOf(info minio.ObjectInfo) objects.Object {
	return objects.Object{
		Key: info.Key, Size: info.Size, ETag: info.ETag, Written: info.LastModified, Writer: info.UserMetadata[writerField],
	}
}

func (b *bucket) explain(err error) error {
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	server := b.client.EndpointURL().Host
	switch {
	case !answered:
		return err
	case answer.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case answer.StatusCode == http.StatusPreconditionFailed:
		return objects.ErrChanged
	case answer.Code == minio.NoSuchBucket:
		return fmt.Errorf("%w by %s: there is no bucket %s; make it first", objects.ErrRefused, server, b.name)
	case answer.StatusCode < http.StatusInternalServerError:
		return fmt.Errorf("%w by %s with %s: %.200s; check the credentials, their rights and AWS_REGION",
			objects.ErrRefused, server, answer.Code, strings.TrimSuffix(answer.Error(), "."))
	}
	return fmt.Errorf("%s: %w", server, err)
}
