package workspace

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"sync"
)

// batch is a git command that answers one request after another on its
// standard input, so that many requests cost one process. The process starts
// with the first request. Like any git command it has a time limit, after which
// the next request starts another. If bureau is killed, it ends with its input.
type batch struct {
	args []string

	mu      sync.Mutex
	process *batchProcess // nil if none has been started
	closed  bool          // no process may outlive its request
}

type batchProcess struct {
	stdin   *os.File
	stdout  *os.File
	answers *bufio.Reader
	kill    context.CancelFunc
	exited  chan error
}

// request sends input to the process, and calls read, which must consume the
// whole answer. The request must be safe to repeat.
func (b *batch) request(ctx context.Context, c *Clone, input string, read func(*bufio.Reader) error) error {
	if err := cmp.Or(context.Cause(ctx), c.create(ctx)); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	reused := b.process != nil
	err := b.try(ctx, c, input, read)
	if err != nil && reused && ctx.Err() == nil { // it may have ended while it was idle
		err = b.try(ctx, c, input, read)
	}
	return err
}

func (b *batch) try(ctx context.Context, c *Clone, input string, read func(*bufio.Reader) error) error {
	if b.process == nil {
		started, err := startBatch(c.command(), b.args)
		if err != nil {
			return err
		}
		b.process = started
	}
	defer context.AfterFunc(ctx, b.process.kill)()
	_, err := io.WriteString(b.process.stdin, input)
	if err == nil {
		err = read(b.process.answers)
	}
	if err != nil {
		exitErr := b.stop() // git's own words say more than a broken pipe
		return cmp.Or(context.Cause(ctx), exitErr, err)
	}
	if b.closed {
		_ = b.stop()
	}
	return nil
}

func startBatch(git command, args []string) (*batchProcess, error) {
	gitIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, gitOut, err := os.Pipe()
	if err != nil {
		_, _ = gitIn.Close(), stdin.Close()
		return nil, err
	}
	// The goroutine holds neither the clone nor our ends of the pipes, so the
	// process also ends when a clone that nobody closed is garbage collected.
	git.clone, git.stdin, git.stdout = nil, gitIn, gitOut
	ctx, kill := context.WithCancel(context.Background())
	exited := make(chan error, 1)
	go func() {
		defer kill()
		_, err := git.run(ctx, args...)
		_, _ = gitIn.Close(), gitOut.Close()
		exited <- err
	}()
	return &batchProcess{stdin, stdout, bufio.NewReader(stdout), kill, exited}, nil
}

// stop ends the process, if there is one, and gives its error.
func (b *batch) stop() error {
	p := b.process
	if p == nil {
		return nil
	}
	b.process = nil
	_, _ = p.stdin.Close(), p.stdout.Close()
	return <-p.exited
}

func (b *batch) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	_ = b.stop()
}
