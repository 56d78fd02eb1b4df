package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/trawl/trawl/spider/internal/maintext"
)

const (
	trees = 400
	rate  = 0.08
	l2    = 40 // holds back the leaves that have little weight
	bins  = 32 // for the values of a feature
)

// A table has a row for each block, with each feature as the number of its bin.
type table struct {
	columns         [][]uint8
	edges           [][]float32 // a value's bin is the number of edges below it
	labels, weights []float32
}

func newTable(pages []*sample, random *rand.Rand) *table {
	t := new(table)
	var values []float32
	for _, s := range pages {
		for b, weight := range s.weights {
			// Most blocks are a word or two in a menu. A sample of the light ones stands for them all.
			if weight > random.Float32() {
				values = s.Features(values, b)
				t.labels, t.weights = append(t.labels, s.labels[b]), append(t.weights, max(weight, 1))
			}
		}
	}
	rows := len(t.labels)
	width := len(values) / rows
	for f := range width {
		sorted := make([]float32, 4096)
		for i := range sorted {
			sorted[i] = values[random.IntN(rows)*width+f]
		}
		slices.Sort(sorted)
		var edges []float32
		for i := range bins - 1 {
			edges = append(edges, sorted[i*len(sorted)/(bins-1)])
		}
		edges = slices.Compact(edges)
		column := make([]uint8, rows)
		for r := range column {
			bin, _ := slices.BinarySearch(edges, values[r*width+f])
			column[r] = uint8(bin)
		}
		t.columns, t.edges = append(t.columns, column), append(t.edges, edges)
	}
	return t
}

// A slope is the first and second derivative of the log loss, of a row or of several.
type slope struct{ first, second float32 }

func (s *slope) add(o slope) { s.first, s.second = s.first+o.first, s.second+o.second }

// step returns the change of log odds that fits these rows best, held back where they are few.
func (s slope) step() float32 { return -s.first / (s.second + l2) }

// fitForest is gradient boosting.
func fitForest(pages []*sample) maintext.Forest {
	random := rand.New(rand.NewPCG(1, 1))
	t := newTable(pages, random)
	odds, slopes, leaves := make([]float32, len(t.labels)), make([]slope, len(t.labels)), make([]uint8, len(t.labels))
	forest := make(maintext.Forest, trees)
	for i := range forest {
		tree := &forest[i]
		for r := range slopes {
			chance := maintext.Sigmoid(odds[r])
			slopes[r], leaves[r] = slope{(chance - t.labels[r]) * t.weights[r], chance * (1 - chance) * t.weights[r]}, 0
		}
		for level := range maintext.Depth {
			candidates := random.Perm(len(t.columns))[:len(t.columns)/10]
			feature, edge := t.bestSplit(candidates, slopes, leaves, 1<<level)
			tree.Feature[level], tree.Above[level] = uint8(feature), t.edges[feature][edge]
			for r, bin := range t.columns[feature] {
				leaves[r] = leaves[r]<<1 | (uint8(edge)-bin)>>7 // 1 if the bin is above the edge
			}
		}
		var totals [len(tree.Leaves)]slope
		for r, leaf := range leaves {
			totals[leaf].add(slopes[r])
		}
		for leaf, total := range totals {
			tree.Leaves[leaf] = int16(math.Round(float64(1000 * rate * total.step())))
		}
		for r, leaf := range leaves {
			odds[r] += float32(tree.Leaves[leaf]) / 1000
		}
	}
	return forest
}

// bestSplit returns the question that lowers the loss most when it is asked in all the leaves.
func (t *table) bestSplit(candidates []int, slopes []slope, leaves []uint8, count int) (feature, edge int) {
	best := float32(-1)
	for _, f := range candidates {
		var histogram [1 << (maintext.Depth - 1)][bins]slope
		for r, bin := range t.columns[f] {
			histogram[leaves[r]%uint8(len(histogram))][bin%bins].add(slopes[r])
		}
		var gains [bins]float32
		for _, inLeaf := range histogram[:count] {
			var all, below slope
			for _, s := range inLeaf {
				all.add(s)
			}
			for e := range t.edges[f] {
				below.add(inLeaf[e])
				above := slope{all.first - below.first, all.second - below.second}
				gains[e] -= below.first*below.step() + above.first*above.step()
			}
		}
		for e := range t.edges[f] {
			if gains[e] > best {
				best, feature, edge = gains[e], f, e
			}
		}
	}
	return feature, edge
}
