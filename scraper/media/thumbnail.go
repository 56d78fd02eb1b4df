package media

import (
	"context"
	"fmt"
	"image"
	_ "image/gif" // a format for image.Decode
	"image/jpeg"
	_ "image/png" // likewise
	"io"
	"math"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise

	"github.com/trawl/trawl/scraper"
)

// A small file can claim a huge image. These limits are above what cameras make, and maxPixels is also that of all
// images in memory together.
const (
	maxPixels = 64 << 20
	maxSide   = 1 << 16
)

// addThumbnails makes those that are missing. They are named for the content, so none is ever out of date.
func (d *downloader) addThumbnails(ctx context.Context, dir store, file *File) error {
	var names []string
	missing := map[string]image.Point{}
	for _, box := range d.options.Thumbnails {
		if box.X < 1 || box.Y < 1 {
			return fmt.Errorf("the thumbnail box %v has no room; give it a width and a height", box)
		}
		name := fmt.Sprintf("thumbnails/%dx%d/%.24s.jpg", box.X, box.Y, file.SHA256)
		if _, _, err := dir.stat(name); err != nil {
			missing[name] = box
		}
		names = append(names, name)
	}
	if len(missing) > 0 {
		source, err := dir.open(file.Path)
		if err != nil {
			return err
		}
		defer source.Close()
		picture, release, err := d.decode(ctx, source)
		defer release()
		if err != nil {
			file.Error = "no thumbnail: " + err.Error()
			return ctx.Err()
		}
		head, err := io.ReadAll(io.LimitReader(source, exifRoom))
		if err != nil {
			return err
		}
		stored := orientationOf(head)
		for name, box := range missing {
			encode := func(w io.Writer) error {
				return jpeg.Encode(w, stored.upright(shrink(picture, stored.turned(box))), &jpeg.Options{Quality: 85})
			}
			if err := dir.write(name, "image/jpeg", encode); err != nil {
				return err
			}
		}
	}
	file.Thumbnails = names
	return nil
}

// decode waits until there is room for the image. Release gives that back, also after an error.
func (d *downloader) decode(ctx context.Context, source io.ReaderAt) (_ image.Image, release func(), _ error) {
	fromStart := func() io.Reader { return io.NewSectionReader(source, 0, math.MaxInt64) }
	size, _, err := image.DecodeConfig(fromStart())
	pixels := int64(size.Width) * int64(size.Height)
	if err == nil && (pixels < 1 || pixels > maxPixels || max(size.Width, size.Height) > maxSide) {
		err = fmt.Errorf("an image of %dx%d pixels is beyond the limits", size.Width, size.Height)
	}
	if err == nil {
		err = d.pixels.Acquire(ctx, pixels)
	}
	if err != nil {
		return nil, func() {}, err
	}
	var picture image.Image
	err = scraper.Try(func() (err error) {
		picture, _, err = image.Decode(fromStart())
		return err
	})
	return picture, func() { d.pixels.Release(pixels) }, err
}

// shrink keeps the proportions and never enlarges. JPEG has no transparency, so the picture is laid on white.
func shrink(picture image.Image, box image.Point) *image.RGBA {
	width, height := float64(picture.Bounds().Dx()), float64(picture.Bounds().Dy())
	scale := min(float64(box.X)/width, float64(box.Y)/height, 1)
	small := image.NewRGBA(image.Rect(0, 0, max(int(width*scale+0.5), 1), max(int(height*scale+0.5), 1)))
	draw.Draw(small, small.Bounds(), image.White, image.Point{}, draw.Src)
	draw.CatmullRom.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Over, nil)
	return small
}
