package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// maxSwaps bounds how often a write is tried while other machines keep coming first.
const maxSwaps = 10

func (p *poll) readLedger(ctx context.Context) (l ledger, version string, err error) {
	if err := p.repo.Connect(); err != nil {
		return l, "", err
	}
	text, version, err := p.repo.Git.Ledger(ctx)
	if err != nil || version == "" {
		return l, "", err
	}
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		return l, "", fault.BadConfig.Errorf("the triggers' ledger is damaged (%w); start it afresh with `git push origin :refs/bureau/triggers`", err)
	}
	// Anyone who can push can write the ledger. Under any other id, their words would be filed as a person's orders.
	l.Events = slices.DeleteFunc(l.Events, func(e event) bool { return ticket.FiledKindOf(e.Ticket) != ticket.FiledTrigger })
	return l, version, nil
}

// changeLedger applies a change to the remote's ledger, and caches the result. A change that would
// do nothing to the cached ledger is taken to do nothing at all, so an idle poll runs no git.
func (p *poll) changeLedger(ctx context.Context, change func(*ledger)) error {
	if _, differs := p.cache.Ledger.after(change); !differs {
		return nil
	}
	for range maxSwaps {
		current, version, err := p.readLedger(ctx)
		if err != nil {
			return err
		}
		next, differs := current.after(change)
		if differs && !p.repo.Config.DryRun {
			err = p.repo.Git.WriteLedger(ctx, next.encode(), version)
		}
		if err == nil {
			p.cache.Ledger = next
		}
		if !errors.Is(err, workspace.ErrLedgerChanged) {
			return err
		}
	}
	return fault.GitHubFailed.Errorf("other machines keep changing the triggers' ledger; the next tick tries again")
}

// after gives a changed copy.
func (l *ledger) after(change func(*ledger)) (next ledger, differs bool) {
	next = ledger{maps.Clone(l.Since), slices.Clone(l.Events), maps.Clone(l.LimitTold)}
	change(&next)
	return next, next.encode() != l.encode()
}

func (l *ledger) encode() string {
	data, _ := json.Marshal(l)
	return string(data)
}
