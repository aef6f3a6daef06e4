package ticket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/text"
)

// Proposal is what a builder has to say on the pull request. A record holds it
// until GitHub does, so that no kill loses it. Any part may be missing.
type Proposal struct {
	Title       string  `json:"title"`
	Description string  `json:"description"` // of the whole change, in Markdown
	Replies     []Reply `json:"replies"`
}

// Reply is the answer to one review thread.
type Reply struct {
	Thread int64  `json:"thread"` // the id of its first comment
	Text   string `json:"text"`
}

// MaxDescription is how much of a description is kept, in bytes.
const MaxDescription = 12_000

const (
	proposedTitleLabel = "Title"
	descriptionLabel   = "Description"
	repliesLabel       = "Replies"
)

// ReplyTo is the answer to a thread, or "".
func (p Proposal) ReplyTo(thread int64) string {
	if i := slices.IndexFunc(p.Replies, func(r Reply) bool { return r.Thread == thread }); i >= 0 {
		return strings.TrimSpace(p.Replies[i].Text)
	}
	return ""
}

// Or fills what p lacks from an earlier proposal.
func (p Proposal) Or(earlier Proposal) Proposal {
	return Proposal{cmp.Or(p.Title, earlier.Title), cmp.Or(p.Description, earlier.Description), slices.Concat(p.Replies, earlier.Replies)}
}

// Proposed fills what p lacks from the builder's attempts since it last finished.
func (h *History) Proposed(p Proposal) Proposal {
	for _, attempt := range slices.Backward(h.Round.After(By(Build, Finished))) {
		p = p.Or(attempt.Proposal)
	}
	return p
}

// ProposedBySteps is the newest title and description that a flight's steps have given.
func (h *History) ProposedBySteps() (p Proposal) {
	for _, step := range h.Round.Where(isOfStep) {
		p = step.Proposal.Or(p)
	}
	return p
}

// FirstBuild is the build that made the change. Later ones only rework it.
func (h *History) FirstBuild() Record {
	builds := h.Round.Where(func(r Record) bool { return By(Build, Finished)(r) && r.Step == "" })
	return append(builds, Record{})[0]
}

// maxScopeFiles is how many of Scope.Files a record keeps.
const maxScopeFiles = 40

// PlannedFiles lists the files that the plan names. It is empty if they are not all known.
func (h *History) PlannedFiles() []string {
	files := h.Round.Last(func(r Record) bool {
		return (r.Stage == Spec || r.Stage == ReviewSpec) && len(r.As[Scope]().Files) > 0
	}).As[Scope]().Files
	if mayBeCut := len(files) >= maxScopeFiles; mayBeCut {
		return nil
	}
	return files
}

// AsksForReview reports whether the record tells a person to read the pull request.
func (r Record) AsksForReview() bool {
	return r.Outcome == Awaiting && slices.Contains([]Cause{HumanReview, Protected, MergeOff}, r.Cause)
}

// AskedForReview reports whether a record has done so for this pull request.
func (h *History) AskedForReview() bool {
	return h.Round.Last(func(r Record) bool { return r.AsksForReview() && r.PR == h.PR }).Exists()
}

// Pushes gives, by the last commit of each push of bureau's in this round, how the commit below that push begins.
func (h *History) Pushes() map[string]string {
	pushes := map[string]string{}
	for _, r := range h.Round {
		if r.Onto != "" {
			pushes[r.Commit] = r.Onto
		}
	}
	return pushes
}

// PushedOnly reports whether bureau's own pushes lead, with no gap, from the branch's creation to this commit.
func (h *History) PushedOnly(commit string) bool {
	for _, r := range slices.Backward(h.Round) {
		if r.Onto == "" || !strings.HasPrefix(r.Commit, commit) {
			continue
		}
		if r.Onto == NewBranch {
			return true
		}
		commit = r.Onto
	}
	return false
}

// FailedCI is the detail of rework for red CI.
type FailedCI struct {
	Text      string `mark:"text"`       // a digest of the pull request's title and description
	Commits   bool   `mark:"commits"`    // a check seems to object to a commit, and not to its files
	NamesText bool   `mark:"names-text"` // a check speaks of the title or the description
}

func (FailedCI) isDetail() {}

var _ = storedAs[FailedCI]("ci")

// words gives the proposal's blocks in a record, with their limits divided by share.
func (p Proposal) words(share int) (blocks []string) {
	if p.Title != "" {
		blocks = append(blocks, labelled(proposedTitleLabel)+" "+phrase(p.Title, 300))
	}
	if description := trimmed(p.Description); description != "" {
		blocks = append(blocks, labelled(descriptionLabel), text.Fence("", text.Head(description, MaxDescription/share)))
	}
	var replies strings.Builder
	for _, reply := range p.Replies {
		if line := fmt.Sprintf("%d %q\n", reply.Thread, trimmed(reply.Text)); replies.Len()+len(line) <= MaxSummary/share {
			replies.WriteString(line)
		}
	}
	if replies.Len() > 0 {
		blocks = append(blocks, labelled(repliesLabel), text.Fence("", replies.String()))
	}
	return blocks
}

func parseReplies(lines []string) (replies []Reply) {
	for _, line := range lines {
		var reply Reply
		if _, err := fmt.Sscanf(line, "%d %q", &reply.Thread, &reply.Text); err == nil {
			replies = append(replies, reply)
		}
	}
	return replies
}
