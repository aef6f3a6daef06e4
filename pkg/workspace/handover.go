package workspace

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/home"
)

// A claim that is handed over stays on the remote, so that the ticket's next
// stage can replace it in one push. Only a file in this home says that its owner
// finished. Without that file it is the claim of an owner that died.

const handoverPrefix = "handover-"

// handover is that file. It is named after the lease, so it says nothing of any
// later holder of the same claim.
type handover struct {
	Name   string `json:"name"`
	Lease  string `json:"lease"`
	Commit string `json:"commit"` // what the remote's ref held, as far as the owner knew
}

func (c *Clone) handoverFile(lease string) string {
	return c.path("locks", handoverPrefix+digest(lease))
}

// HandOver ends the lease without a push. In this home the claim is then free,
// and carries no unfinished work. Other machines see it held until it is taken
// over by Claim, removed by ReleaseHandedOver, or expires. After an error the
// lease is still held. After Release or Abandon, HandOver does nothing.
func (l *Lease) HandOver() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ended := !l.liveness.Locked(); ended {
		return nil
	}
	data, err := json.Marshal(handover{l.name, l.ID, l.commit})
	if err != nil {
		return err
	}
	if err := writeFile(l.clone.handoverFile(l.ID), string(data)); err != nil {
		return err
	}
	l.commit = ""
	l.close(false) // the lock file stays, to show the claim dead if the other file is lost
	return nil
}

// HasHandedOver reports whether the clone in dir has claims for
// ReleaseHandedOver. It needs neither an open Clone nor a git process.
func HasHandedOver(dir string) bool { return len(readHandovers(dir)) > 0 }

// ReleaseHandedOver removes from the remote, in one push, every claim that was
// handed over in this home. It leaves alone any that has changed hands since.
// If there is none, or the clone is read-only, it starts no process.
func (c *Clone) ReleaseHandedOver(ctx context.Context) error {
	handovers := readHandovers(c.opts.Dir)
	if len(handovers) == 0 || c.opts.ReadOnly {
		return nil
	}
	held := map[string]string{} // commits by the claim's name
	for _, h := range handovers {
		held[h.Name] = h.Commit
	}
	err := retry(ctx, func() error {
		failure := c.deleteClaims(ctx, held)
		if failure == nil {
			return nil
		}
		claims, err := c.readClaims(ctx, "*")
		if err != nil {
			return failure
		}
		clear(held)
		for _, h := range handovers {
			if claim := claims[h.Name]; claim.lease == h.Lease {
				held[h.Name] = claim.commit
			}
		}
		if len(held) == 0 {
			return nil
		}
		return failure
	})
	if err != nil {
		return err
	}
	for _, h := range handovers {
		c.forgetLease(h.Lease)
	}
	return nil
}

// deleteClaims removes each claim that is still at its commit. The push is not
// atomic, so one that has changed hands does not hold up the others.
func (c *Clone) deleteClaims(ctx context.Context, commits map[string]string) error {
	args := []string{"push", "--quiet", "origin"}
	for name, commit := range commits {
		args = append(args, "--force-with-lease="+claimRefs+name+":"+commit, ":"+claimRefs+name)
	}
	git := c.command()
	git.timeout = time.Minute
	_, err := git.run(ctx, args...)
	return err
}

func readHandovers(dir string) (handovers []handover) {
	locks := filepath.Join(dir, "locks")
	entries, _ := os.ReadDir(locks)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), handoverPrefix) {
			continue
		}
		if h, ok := readHandover(filepath.Join(locks, entry.Name())); ok {
			handovers = append(handovers, h)
		}
	}
	return handovers
}

// readHandover counts a file that cannot be read as lost.
func readHandover(file string) (handover, bool) {
	h, err := home.File[handover](file).Read()
	return h, err == nil && h.Lease != "" && isID(h.Commit)
}
