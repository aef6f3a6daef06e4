package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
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
	handedOver    bool // its owner finished, and left it for the next Claim in this home
}

// storedClaim is the message of a claim's commit, which has an empty tree and
// no parent. Every release must read it: add fields, and change none.
type storedClaim struct {
	Version   int       `json:"version"`
	Owner     string    `json:"owner"`
	Lease     string    `json:"lease"` // the same while one owner holds the claim
	Nonce     string    `json:"nonce"` // makes each commit unique: git skips the compare-and-swap if the remote has the commit already
	Expires   time.Time `json:"expires"`
	Abandoned bool      `json:"abandoned,omitempty"`
	Note      string    `json:"note,omitempty"`
}

// Claims lists the remote's claims by name, but for those handed over in this home.
func (c *Clone) Claims(ctx context.Context) (claims map[string]Claim, err error) {
	err = retry(ctx, func() error {
		claims, err = c.readClaims(ctx, "*")
		return err
	})
	maps.DeleteFunc(claims, func(_ string, claim Claim) bool { return claim.handedOver })
	return claims, err
}

func (c *Clone) readClaims(ctx context.Context, pattern string) (map[string]Claim, error) {
	refs, _, err := c.listRemote(ctx, claimRefs+pattern)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(refs, func(ref, _ string) bool { return !strings.HasPrefix(ref, claimRefs) })
	var missing []string
	for _, id := range refs {
		found, err := c.lookUp(ctx, id, "")
		if err != nil {
			return nil, err
		}
		if found.id == "" {
			missing = append(missing, id)
		}
	}
	if err := fetch(ctx, c.command(), missing); err != nil {
		return nil, err
	}
	claims := map[string]Claim{}
	for ref, id := range refs {
		commit, err := c.contents(ctx, id)
		if err != nil {
			return nil, err
		}
		claims[strings.TrimPrefix(ref, claimRefs)] = c.parseClaim(id, parseCommit(string(commit)))
	}
	return claims, nil
}

func (c *Clone) parseClaim(id string, commit Info) Claim {
	var stored storedClaim
	if json.Unmarshal([]byte(commit.Message), &stored) != nil || stored.Expires.IsZero() {
		// A later release may have written it, so it counts as held for one term from its commit's date.
		stored = storedClaim{Owner: "an unknown owner", Expires: commit.When.Add(c.opts.ClaimFor)}
	}
	left := time.Until(stored.Expires)
	wrongClock := left > c.opts.ClaimFor+24*time.Hour
	dead := stored.Abandoned || left <= 0 || wrongClock || c.ownerExitedHere(stored.Lease)
	// Read second, since an owner that hands over writes this before it unlocks.
	_, handedOver := readHandover(c.handoverFile(stored.Lease))
	return Claim{
		Owner: text.Line(stored.Owner, 100), Note: stored.Note, Expires: stored.Expires, Abandoned: stored.Abandoned,
		Dead: dead && !handedOver, commit: id, lease: stored.Lease, handedOver: handedOver,
	}
}

// leaseLock is a file that exists only in the owner's home, and is locked for
// as long as the owner lives.
func (c *Clone) leaseLock(lease string) string { return c.path("locks", "lease-"+digest(lease)) }

// forgetLease removes this home's files of a lease whose claim is no longer on the remote.
func (c *Clone) forgetLease(lease string) {
	_ = os.Remove(c.leaseLock(lease))
	_ = os.Remove(c.handoverFile(lease))
}

// ownerExitedHere reports whether the lease's owner ran in this home, and has ended.
func (c *Clone) ownerExitedHere(lease string) bool {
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
	return c.writeMessage(ctx, string(message))
}

// identity is the operator as a commit's header names them.
func (c *Clone) identity(at time.Time) string {
	// Git allows none of these characters in a name or an address.
	plain := strings.NewReplacer("<", "", ">", "", "\n", "").Replace
	return fmt.Sprintf("%s <%s> %d +0000", plain(c.opts.Checkout.AuthorName), plain(c.opts.Checkout.AuthorEmail), at.Unix())
}
