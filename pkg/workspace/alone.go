package workspace

import (
	"maps"
	"strings"
)

// noteClaims keeps the claims among the refs that a Fetch has listed.
func (c *Clone) noteClaims(refs map[string]string) {
	claims := maps.Clone(refs)
	maps.DeleteFunc(claims, func(ref, _ string) bool { return !strings.HasPrefix(ref, claimRefs) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listedClaims = claims
}

// WasAlone reports whether the last Fetch found this claim, as it is now, and
// no other. It saves a call of Claims, and starts no process.
func (l *Lease) WasAlone() bool {
	l.mu.Lock()
	own := map[string]string{claimRefs + l.name: l.commit}
	l.mu.Unlock()
	l.clone.mu.Lock()
	defer l.clone.mu.Unlock()
	return maps.Equal(l.clone.listedClaims, own)
}
