package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
)

// Commits never change, so neither does git's answer to a question about them.
// Each stage is a new process that asks much the same as the last one did, so
// the answers are kept on disk, where no sandbox sees them.

const (
	answersDir = "answers"
	maxAnswer  = 1 << 20
)

// cached gives the stored answer to a question, or computes and stores it. The
// question must hold all that the answer depends on, and name commits by id.
func (c *Clone) cached(question []string, compute func() (string, error)) (string, error) {
	file := c.path(answersDir, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", question))))
	if stored, err := os.ReadFile(file); err == nil {
		return string(stored), nil
	}
	answer, err := compute()
	if err == nil && !c.opts.ReadOnly && len(answer) <= maxAnswer {
		_ = writeFile(file, answer) // without it, the next process asks git again
	}
	return answer, err
}

// askCached is ask for a command whose output depends only on its arguments.
func (c *Clone) askCached(ctx context.Context, ids []string, args ...string) (string, error) {
	return c.cached(args, func() (string, error) { return c.ask(ctx, ids, args...) })
}
