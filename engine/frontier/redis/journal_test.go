package redis

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestJournalReachesBackItsSpan(t *testing.T) {
	for last, want := range map[int64][]*op{
		0: nil,
		1: {kept("second"), kept("third")},
		2: {kept("third")},
	} {
		synctest.Test(t, func(t *testing.T) {
			var j journal
			j.record(1, []*op{kept("first")})
			time.Sleep(journalSpan)
			j.record(2, []*op{kept("second"), newOp("lease")})
			time.Sleep(time.Second)
			j.record(3, []*op{kept("third")})

			ops, whole := j.rewind(last)
			if assert.Equal(t, want != nil, whole) && whole {
				assert.Equal(t, want, ops)
			}
		})
	}
}
