package gate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// The states of a pull request.
const (
	StateOpen   = "OPEN"
	StateClosed = "CLOSED"
	StateMerged = "MERGED"
)

// MarkerPrefix starts every comment that bureau writes on GitHub.
const MarkerPrefix = "<!-- bureau-"

// PR is a pull request as GitHub reports it.
type PR struct {
	ID             string // the GraphQL node
	Number         int
	URL, Title     string
	Body           string
	State          string
	Draft, Fork    bool
	Base, Branch   string // the names of the base and head branches
	Head           string // the head commit, which can lag a push
	EarlierBase    string // the base's tip as of the last push to the head, which may be long out of date
	CreatedAt      time.Time
	DraftChanged   time.Time // when it was last turned into a draft or marked ready; zero if never
	MergeState     string    // mergeStateStatus
	ReviewDecision string
	MergeCommit    string // set once merged
	Queue          Queue
	Labels         []string
	Reviews        []Review // oldest first
	Threads        []ReviewThread
	Comments       []Comment // the conversation
}

// Comment is anyone's text on a pull request.
type Comment struct {
	ID     int64
	Author string
	Bot    bool
	Mine   bool // written by the account that bureau runs as
	Body   string
	At     time.Time
}

// Review is a comment with a state: APPROVED, CHANGES_REQUESTED, DISMISSED or COMMENTED.
type Review struct {
	Comment
	State string
}

// ReviewThread is a discussion on a line of the diff.
type ReviewThread struct {
	Resolved bool
	Path     string
	Line     int
	Comments []Comment
}

// Remark is review feedback from someone who may direct the work.
type Remark struct {
	ID     int64
	Thread int64 // the thread's first comment; 0 outside a thread
	Author string
	File   string
	Line   int
	Body   string
	At     time.Time

	ByPerson bool // its author is known, and is no bot
	Resolved bool // its thread is
	Objects  bool // it is the body of a review that requests changes
}

// asksForChange reports whether its place shows that it is for the builder. Any other remark is screened first.
func (r Remark) asksForChange() bool { return (r.Thread != 0 && !r.Resolved) || r.Objects }

// Ref is how a record names a remark that was dealt with. For one that is
// screened it also stands for the words, so that an edit is read again.
func (r Remark) Ref() string {
	if r.asksForChange() {
		return r.place()
	}
	return fmt.Sprintf("%s/%.4x", r.place(), sha256.Sum256([]byte(r.Body)))
}

func (r Remark) place() string { return fmt.Sprintf("%d/%d", r.ID, r.Thread) }

// ThreadOf is the first comment of the thread that a Ref is in, or 0 for the conversation.
func ThreadOf(ref string) (root int64) {
	_, _ = fmt.Sscanf(ref, "%d/%d", new(int64), &root)
	return root
}

// Marker gives the marker line for a name such as "review: abc". A whole
// marker is returned as it is.
func Marker(name string) string {
	if strings.HasPrefix(name, MarkerPrefix) {
		return name
	}
	return MarkerPrefix + name + " -->"
}

// marked ignores other accounts, since anyone can type a marker.
func (c Comment) marked(prefix string) bool { return c.Mine && strings.HasPrefix(c.Body, prefix) }

// byBureau goes by the author and the first line. The account may also be a
// person's, and their "Quote reply" repeats a marker further on. Bash Bureau's
// two comments have no marker.
func (c Comment) byBureau() bool {
	isBashNotice := c.Mine && ticket.IsBashNotice(c.Body)
	return isBashNotice || slices.ContainsFunc([]string{MarkerPrefix, "## Code Review v2", "🛑 **Bureau merge gate**"}, c.marked)
}

// IsFeedback reports whether the comment has words for the builder: it is not
// bureau's own, and not just a command such as `/hold`.
func (c Comment) IsFeedback() bool {
	words := strings.TrimSpace(c.Body)
	onlyACommand := holdCommand().MatchString(words) && !strings.Contains(words, "\n")
	return words != "" && !c.byBureau() && !onlyACommand
}

// HasMarker says whether bureau has posted this marker, in the conversation or in a thread.
func (pr *PR) HasMarker(marker string) bool {
	marked := func(c Comment) bool { return c.marked(Marker(marker)) }
	return slices.ContainsFunc(pr.Comments, marked) ||
		slices.ContainsFunc(pr.Threads, func(t ReviewThread) bool { return slices.ContainsFunc(t.Comments, marked) })
}

// Answered says whether every unresolved thread ends with bureau's own reply.
func (pr *PR) Answered() bool {
	return !slices.ContainsFunc(pr.Threads, func(t ReviewThread) bool {
		return !t.Resolved && (len(t.Comments) == 0 || !t.Comments[len(t.Comments)-1].marked(MarkerPrefix))
	})
}

// ReviewedBy reports whether the user has approved, or has asked for changes.
func (pr *PR) ReviewedBy(user string) bool {
	reviewers := slices.Concat(pr.standing("APPROVED"), pr.standing("CHANGES_REQUESTED"))
	return slices.ContainsFunc(reviewers, func(name string) bool { return strings.EqualFold(name, user) })
}

// standing names the reviewers whose last opinion is state.
func (pr *PR) standing(state string) []string {
	var names []string
	for _, r := range pr.Reviews {
		if r.State != "APPROVED" && r.State != "CHANGES_REQUESTED" && r.State != "DISMISSED" {
			continue // not an opinion, so it lifts no objection
		}
		names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, r.Author) })
		if r.State == state {
			names = append(names, r.Author)
		}
	}
	return names
}

// Protection is what a base branch demands, from classic protection, rulesets
// and the repository's settings together. The zero value demands nothing.
type Protection struct {
	Required  []Requirement
	Forbidden []string // merge methods
	Queue     bool     // a ruleset requires the merge queue; see also PR.Queue
	Reviews   int      // approvals needed
}

// Requirement names a check that must report. An AppID above 0 ties it to one app.
type Requirement struct {
	Name  string
	AppID int64
}

// Methods are the ways to merge, in bureau's order of preference.
var Methods = []string{"squash", "merge", "rebase"}

// Method gives the preferred merge method if it is allowed, else one that is.
func (p Protection) Method(preferred string) (string, error) {
	for _, method := range append([]string{preferred}, Methods...) {
		if slices.Contains(Methods, method) && !slices.Contains(p.Forbidden, method) {
			return method, nil
		}
	}
	return "", errors.New("the repository's settings and rules leave no merge method: allow squash, merge or rebase")
}
