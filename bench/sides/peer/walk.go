package peer

import "sync"

// Walk visits the starts and all that the visits return, first in first out, [InFlight] at a time.
func Walk[Task any](starts []Task, visit func(Task) []Task) {
	todo, found := make(chan Task), make(chan []Task)
	var workers sync.WaitGroup
	for range InFlight {
		workers.Go(func() {
			for task := range todo {
				found <- visit(task)
			}
		})
	}
	for queue, busy := starts, 0; len(queue) > 0 || busy > 0; {
		var offer chan Task
		var next Task
		if len(queue) > 0 {
			offer, next = todo, queue[0]
		}
		select {
		case offer <- next:
			queue, busy = queue[1:], busy+1
		case tasks := <-found:
			queue, busy = append(queue, tasks...), busy-1
		}
	}
	close(todo)
	workers.Wait()
}
