package serve

import (
	"fmt"
	"io"
	"sync"

	"bureau/pkg/text"
)

// errorLog prints an error once under its topic, however often it recurs.
type errorLog struct {
	out io.Writer

	mu      sync.Mutex
	current map[string]string // by topic
}

func newErrorLog(out io.Writer) *errorLog { return &errorLog{out: out, current: map[string]string{}} }

// report prints err unless it is the topic's current error. Nil clears the topic.
func (l *errorLog) report(topic string, err error) (isNew bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		delete(l.current, topic)
		return false
	}
	if l.current[topic] == err.Error() {
		return false
	}
	l.current[topic] = err.Error()
	fmt.Fprintf(l.out, "%s: %s\n", topic, text.Redact(text.Plain(err.Error())))
	return true
}
