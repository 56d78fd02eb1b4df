package practice

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"net/http"
)

const coverWidth, coverHeight = 160, 240

func (s *site) cover(w http.ResponseWriter, r *http.Request) {
	var id int
	_, err := fmt.Sscanf(r.PathValue("file"), "%d.png", &id)
	if err != nil || id < 1 || id > len(s.books) || s.books[id-1].Cover() != r.URL.Path {
		s.notFound(w)
		return
	}
	w.Header().Set("Content-Type", "image/png")
	_ = png.Encode(w, seascape(id)) // fails only if the client has left
}

// seascape draws a sun over three waves, in colours and places that the seed decides.
func seascape(seed int) image.Image {
	const sky, sun, firstWave = 0, 1, 2
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	hue := random.Float64()
	palette := color.Palette{
		tint(hue+0.4, 215), tint(hue+0.5, 165), tint(hue, 145), tint(hue+0.04, 105), tint(hue+0.08, 65),
	}
	sunX, sunY, radius := 35+90*random.Float64(), 50+60*random.Float64(), 18+20*random.Float64()
	phase, length := 6*random.Float64(), 10+16*random.Float64()

	cover := image.NewPaletted(image.Rect(0, 0, coverWidth, coverHeight), palette)
	for x := range coverWidth {
		var crests [3]float64
		for i := range crests {
			crests[i] = 125 + 36*float64(i) + 7*math.Sin(float64(x)/length+phase*float64(i+1))
		}
		for y := range coverHeight {
			shade := sky
			if math.Hypot(float64(x)-sunX, float64(y)-sunY) < radius {
				shade = sun
			}
			for i, crest := range crests {
				if float64(y) > crest {
					shade = firstWave + i
				}
			}
			cover.SetColorIndex(x, y, uint8(shade))
		}
	}
	return cover
}

// tint returns a muted colour. The hue is in turns of the colour wheel.
func tint(hue float64, lightness uint8) color.Color {
	sin, cos := math.Sincos(2 * math.Pi * hue)
	return color.YCbCr{Y: lightness, Cb: uint8(128 + 26*cos), Cr: uint8(128 + 26*sin)}
}
