// Package wake tells a goroutine that it has something to look at.
package wake

// Send leaves a mark in c, which has room for one, and never blocks: a mark that is already there serves as well.
func Send(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
