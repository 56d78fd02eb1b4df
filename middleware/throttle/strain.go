package throttle

// A strain weighs a host's faults against its answers, to tell one that is shedding load from one with some broken
// or flaky pages. Each fault adds 1 to each measure.
type strain struct {
	recent float32 // an answer takes a share off
	most   float32 // grows only while over two thirds of the requests fail
	many   float32 // grows only while over two fifths do
}

func (s *strain) add() { *s = strain{s.recent + 1, s.most + 1, s.many + 1} }

func (s *strain) ease() { *s = strain{s.recent * 0.85, max(s.most-2, 0), max(s.many-0.67, 0)} }

func (s *strain) repeated() bool { return s.recent >= 1.5 }

func (s *strain) frequent() bool { return s.recent >= 5.5 }

// sudden asks for more time-outs than other faults: they take so long that a few probes give the host up.
func (s *strain) sudden(last Signal) bool { return s.most >= 10 || s.most >= 7 && last != TimedOut }

func (s *strain) lasting() bool { return s.many >= 25 }
