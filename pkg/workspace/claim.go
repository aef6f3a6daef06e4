package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/text"
)

const (
	claimRefs = "refs/bureau/claims/"
	maxNote   = 64 << 10
)

var (
	// ErrClaimed means that a live owner holds the claim.
	ErrClaimed = errors.New("claimed")
	// ErrClaimLost means that the claim expired, or that another took it.
	ErrClaimLost = errors.New("the claim was lost")
)

// Claim is a claim as the remote has it.
type Claim struct {
	Owner     string
	Note      string
	Expires   time.Time
	Dead      bool // anyone may adopt it
	Abandoned bool // its owner left it on purpose

	commit, lease string
}

// storedClaim is the message of a claim's commit, which has an empty tree and
// no parent. Every release must read it: add fields, and change none.
type storedClaim struct {
	Version   int       `json:"version"`
	Owner     string    `json:"owner"`
	Lease     string    `json:"lease"` // the same while one owner holds the claim
	Nonce     string    `json:"nonce"` // git would pass a push of the same commit despite its lease
	Expires   time.Time `json:"expires"`
	Abandoned bool      `json:"abandoned,omitempty"`
	Note      string    `json:"note,omitempty"`
}

// Claims lists the remote's claims by name.
func (c *Clone) Claims(ctx context.Context) (claims map[string]Claim, err error) {
	err = retry(ctx, func() error {
		claims, err = c.readClaims(ctx, "*")
		return err
	})
	return claims, err
}

func (c *Clone) readClaims(ctx context.Context, pattern string) (map[string]Claim, error) {
	refs, _, err := c.list(ctx, claimRefs+pattern)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(refs, func(ref, _ string) bool { return !strings.HasPrefix(ref, claimRefs) })
	if err := fetch(ctx, c.command(), slices.Collect(maps.Values(refs))); err != nil {
		return nil, err
	}
	claims := map[string]Claim{}
	for ref, id := range refs {
		object, err := c.git(ctx, "cat-file", "-p", id)
		if err != nil {
			return nil, err
		}
		claims[strings.TrimPrefix(ref, claimRefs)] = c.parseClaim(id, parseCommit(object))
	}
	return claims, nil
}

func (c *Clone) parseClaim(id string, commit Info) Claim {
	var stored storedClaim
	if json.Unmarshal([]byte(commit.Message), &stored) != nil || stored.Expires.IsZero() {
		// It may be a later release's, so it gets one term from when it was written.
		stored = storedClaim{Owner: "an unknown owner", Expires: commit.When.Add(c.opts.ClaimFor)}
	}
	left := time.Until(stored.Expires)
	wrongClock := left > c.opts.ClaimFor+24*time.Hour
	return Claim{
		Owner: text.Line(stored.Owner, 100), Note: stored.Note, Expires: stored.Expires, Abandoned: stored.Abandoned,
		Dead:   stored.Abandoned || left <= 0 || wrongClock || c.diedHere(stored.Lease),
		commit: id, lease: stored.Lease,
	}
}

// leaseLock is a file that exists only in the owner's home, and is locked for
// as long as the owner lives.
func (c *Clone) leaseLock(lease string) string { return c.path("locks", "lease-"+digest(lease)) }

func (c *Clone) diedHere(lease string) bool {
	lock := flock.New(c.leaseLock(lease), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, _ := lock.TryRLock()
	return free
}

func (c *Clone) writeClaim(ctx context.Context, claim storedClaim) (string, error) {
	if len(claim.Note) > maxNote {
		return "", fmt.Errorf("a claim's note may hold %d bytes, not %d", maxNote, len(claim.Note))
	}
	claim.Version, claim.Nonce = 1, nonce()
	message, err := json.Marshal(claim)
	if err != nil {
		return "", err
	}
	const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	return c.command().reading(string(message)+"\n").line(ctx, "commit-tree", "--no-gpg-sign", emptyTree)
}
