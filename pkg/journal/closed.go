package journal

import (
	"maps"
	"os"
	"path/filepath"
	"time"

	"bureau/pkg/home"
)

// A ticket can close where no stage of this checkout sees it: on another
// machine, or by a person's hand. A tick reads each such ticket once, and logs a
// Closed event. The checks say which it has read. They lie beside the events, so
// that neither outlives the other.

const (
	// keepChecksFor is longer than Linear's list of closed tickets reaches back.
	keepChecksFor = 15 * 24 * time.Hour
	// closesWithin covers the move to Done that follows a stage's merge.
	closesWithin = 10 * time.Minute
)

// Check is what the journal knows of a closed ticket.
type Check struct {
	At       time.Time `json:"at"`
	Covers   time.Time `json:"covers"`              // the ticket's changes up to this time
	MergedPR int       `json:"merged_pr,omitempty"` // the pull request whose merge is logged
	MayMerge bool      `json:"may_merge,omitempty"` // its pull request was still open, or could not be read
}

// Finding is a Check with the event that it found. The event has no Kind if the ticket is not this repository's.
type Finding struct {
	Check
	Event Event
}

func (j *Journal) checks() home.File[map[string]Check] {
	return home.File[map[string]Check](filepath.Join(j.dir, ".closed.json"))
}

// Checks gives them by ticket id. A file that cannot be read counts as empty: no ticket is counted twice for that.
func (j *Journal) Checks() map[string]Check {
	checks, _ := j.checks().Read()
	return checks
}

// LogMerge is Log for the end of a stage that merged the ticket, which then needs no check.
func (j *Journal) LogMerge(ticketID string, e Event) error {
	if err := j.Log(e); err != nil {
		return err
	}
	now := time.Now()
	return j.LogFindings(map[string]Finding{ticketID: {Check: Check{At: now, Covers: now.Add(closesWithin), MergedPR: e.PR}}})
}

// LogFindings keeps the checks, by ticket id, and logs each event that is news.
func (j *Journal) LogFindings(found map[string]Finding) error {
	if err := j.prepare(); err != nil {
		return err
	}
	if _, err := j.checks().Read(); err != nil {
		_ = os.Remove(string(j.checks()))
	}
	return j.checks().Update(func(checks *map[string]Check) error {
		if *checks == nil {
			*checks = map[string]Check{}
		}
		maps.DeleteFunc(*checks, func(_ string, old Check) bool { return time.Since(old.At) > keepChecksFor })
		for id, finding := range found {
			if finding.Event.Kind != "" && finding.isNewsAfter((*checks)[id]) {
				if err := j.Log(finding.Event); err != nil {
					return err
				}
			}
			(*checks)[id] = finding.Check
		}
		return nil
	})
}

func (f Finding) isNewsAfter(earlier Check) bool {
	if f.Event.Outcome == Merged {
		return earlier.At.IsZero() || f.MergedPR != earlier.MergedPR
	}
	return f.Event.Time.After(earlier.Covers)
}
