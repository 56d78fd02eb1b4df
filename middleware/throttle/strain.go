package throttle

// A strain weighs a host's faults against its answers, to tell one that is shedding load from one with some broken
// or flaky pages. Each fault adds 1 to each measure.
type strain struct {
	recent  float32 // an answer takes a share off
	sudden  float32 // grows only while over two thirds of the requests fail
	lasting float32 // grows only while over two fifths do
}

func (s *strain) add() { *s = strain{s.recent + 1, s.sudden + 1, s.lasting + 1} }

func (s *strain) ease() { *s = strain{s.recent * 0.85, max(s.sudden-2, 0), max(s.lasting-0.67, 0)} }

func (s *strain) repeated() bool { return s.recent >= 1.5 }

func (s *strain) frequent() bool { return s.recent >= 5.5 }

func (s *strain) severe() bool { return s.sudden >= 10 || s.lasting >= 25 }
