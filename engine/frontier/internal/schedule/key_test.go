package schedule

import (
	"cmp"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKeysSortAsTheirNumbers(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64, small, small + 1, -small, -small - 1}
	for shift := range 63 {
		numbers = append(numbers, 1<<shift, 1<<shift-1, -1<<shift, -1<<shift-1)
	}
	for _, a := range numbers {
		key, rest := CutKey(string(makeKey(a, ^a, a)) + "rest")
		major, minor, serial := key.numbers()
		require.Equal(t, []any{a, ^a, a, "rest"}, []any{major, minor, serial, rest})
		for _, b := range numbers {
			if cmp.Compare(a, b) != cmp.Compare(key, makeKey(b, ^b, b)) {
				t.Fatalf("the keys of %d and %d are in the wrong order", a, b)
			}
		}
	}
}
