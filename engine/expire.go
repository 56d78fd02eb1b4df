package engine

// Expire ends the crawl as [Config.MaxTime] does, for a caller that keeps the time itself. It does not wait.
func (e *Engine[T]) Expire() { e.crawl.control.stop(TimeLimit, limitTime) }
