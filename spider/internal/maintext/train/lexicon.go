package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trawl/trawl/spider/internal/maintext"
)

type vector = maintext.Vector

// fitSigns learns to tell the kinds of page.
func fitSigns(pages []*sample) map[string]*vector {
	r := newRegression()
	for _, s := range pages {
		if !s.noWords && !s.noNames {
			s.Signs(r.example(s, 0))
		}
	}
	return r.fit(6, 4, 0.5, 1, func(e *example, sum *vector) vector {
		miss := sum.Softmax()
		miss[0] = 0
		miss[1+slices.Index(maintext.Kinds[:], e.page.kind)]--
		return miss
	})
}

// fitLexicon learns what speaks for content, on pages that have been classified.
func fitLexicon(pages []*sample) maintext.Lexicon {
	words, headings, names := newRegression(), newRegression(), newRegression()
	for _, s := range pages {
		for b := 0; b < len(s.Blocks) && !s.noWords && !s.noNames; b++ {
			s.Terms(b, words.example(s, b), headings.example(s, b), names.example(s, b))
		}
	}
	fit := func(r *regression, leastSites int) map[string]*vector {
		var bias vector
		return r.fit(leastSites, 1, 0.2, 5, func(e *example, sum *vector) (miss vector) {
			s := e.page
			sum.Add(&bias, 1)
			miss.Add(&s.Kind, (maintext.Sigmoid(sum.Dot(&s.Kind))-s.labels[e.block])*sqrt(s.weights[e.block]))
			bias.Add(&miss, -0.01)
			return miss
		})
	}
	return maintext.Lexicon{Words: fit(words, 25), Headings: fit(headings, 8), Names: fit(names, 6)}
}

// A regression is a logistic one, on sparse terms.
type regression struct {
	ids      map[string]int32
	sites    []map[uint32]bool // for each term
	examples []example
}

type example struct {
	page  *sample
	block int
	terms []term
}

type term struct {
	id     int32
	factor float32
}

func newRegression() *regression { return &regression{ids: map[string]int32{}} }

// example adds one, and returns the function that takes its terms.
func (r *regression) example(s *sample, block int) func(string, float32) {
	r.examples = append(r.examples, example{page: s, block: block})
	e := &r.examples[len(r.examples)-1]
	return func(text string, factor float32) {
		id, known := r.ids[text]
		if !known {
			id = int32(len(r.sites))
			r.ids[text], r.sites = id, append(r.sites, map[uint32]bool{})
		}
		r.sites[id][s.siteHash] = true
		e.terms = append(e.terms, term{id, factor})
	}
}

// fit is AdaGrad, where gradient takes the sum of an example's weights. It takes only terms that so many sites use, so
// that none stands for a site.
func (r *regression) fit(leastSites, rounds int, rate, caution float32, gradient func(*example, *vector) vector) map[string]*vector {
	weights, squares := make([]vector, len(r.sites)), make([]float32, len(r.sites))
	random := rand.New(rand.NewPCG(1, 1))
	for range rounds {
		for _, i := range random.Perm(len(r.examples)) {
			e := &r.examples[i]
			var sum vector
			for _, t := range e.terms {
				sum.Add(&weights[t.id], t.factor)
			}
			miss := gradient(e, &sum)
			square := miss.Dot(&miss)
			for _, t := range e.terms {
				if len(r.sites[t.id]) >= leastSites {
					squares[t.id] += square * t.factor * t.factor
					weights[t.id].Add(&miss, -rate*t.factor/sqrt(squares[t.id]+caution))
				}
			}
		}
	}
	fitted := map[string]*vector{}
	for text, id := range r.ids {
		if w := &weights[id]; w.Dot(w) >= 0.005 {
			for k := range w {
				w[k] = float32(math.Round(float64(w[k])*100)/100) + 0 // which makes 0 of -0
			}
			fitted[text] = w
		}
	}
	return fitted
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
