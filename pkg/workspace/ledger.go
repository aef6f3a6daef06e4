package workspace

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ledgerRef holds what the triggers of flights have seen and filed, as the message
// of a commit with no files and no parent. It changes only by compare-and-swap.
const ledgerRef = "refs/bureau/triggers"

// ErrLedgerChanged means that another process has written the ledger since it was read.
var ErrLedgerChanged = errors.New("the ledger has changed")

// Ledger gives the triggers' ledger as the remote has it. Both results are empty if it has none.
func (c *Clone) Ledger(ctx context.Context) (text, version string, err error) {
	err = retry(ctx, func() error {
		refs, _, err := c.listRemote(ctx, ledgerRef)
		text, version = "", refs[ledgerRef]
		if err != nil || version == "" {
			return err
		}
		found, err := c.lookUp(ctx, version, "")
		if err == nil && found.id == "" {
			err = fetch(ctx, c.command(), []string{version})
		}
		if err != nil {
			return err
		}
		commit, err := c.contents(ctx, version)
		text = parseCommit(string(commit)).Message
		return err
	})
	return text, version, err
}

// WriteLedger replaces the version that was read. After ErrLedgerChanged, read it again: even this write may have landed.
func (c *Clone) WriteLedger(ctx context.Context, text, version string) error {
	commit, err := c.writeMessage(ctx, text)
	if err != nil {
		return err
	}
	git := c.command()
	git.timeout = time.Minute
	return retry(ctx, func() error {
		_, err := git.run(ctx, "push", "--quiet", "--force-with-lease="+ledgerRef+":"+version, "origin", commit+":"+ledgerRef)
		if err == nil {
			return nil
		}
		if refs, _, listErr := c.listRemote(ctx, ledgerRef); listErr == nil && refs[ledgerRef] != version {
			return ErrLedgerChanged
		}
		return err
	})
}

// writeMessage makes a commit that holds only a message.
func (c *Clone) writeMessage(ctx context.Context, message string) (string, error) {
	const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	return c.writeCommit(ctx, fmt.Sprintf("tree %s\nauthor %s\ncommitter %[2]s\n\n%s\n", emptyTree, c.identity(time.Now()), message))
}
