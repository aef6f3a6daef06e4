package serve

// wakeQueue carries the ids of tickets with news to a dispatcher. An empty id means any ticket.
type wakeQueue chan string

func newWakeQueue() wakeQueue { return make(wakeQueue, 256) }

// send never blocks. A full queue loses nothing, since the dispatcher then reads every ticket again.
func (q wakeQueue) send(ticketID string) {
	select {
	case q <- ticketID:
	default:
	}
}

// drain empties the queue before a tick, which reads every ticket anyway. It reports whether there was a wake.
func (q wakeQueue) drain() (woken bool) {
	for {
		select {
		case <-q:
			woken = true
		default:
			return woken
		}
	}
}
