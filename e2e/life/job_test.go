package life

import (
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// job is the simulation's account of one ticket.
type job struct {
	id, key string
	keys    []string // every key that it has had
	name    string   // a word in its title, and so in the name of its branch

	kind string // as a person filed it

	// Its place among the tickets that bureau files.
	cause      *cause // nil if a person filed it
	parent     *job
	parts      []*job
	disowned   []*job   // parts that no longer know it as their parent
	plan       []*cause // of the parts that it was last meant to have
	findings   []*cause
	shared     float64 // what its family has spent since a person last renewed their cap
	partsSpent bool    // some of that

	// What people did.
	wasCancelled bool
	tampered     int // records that they deleted or edited
	wishes       []*wish
	words        []*words
	cleared      []change // what review had approved when an approver last replied `merge`
	vouched      []change // what a maintainer approved on GitHub
	gated        bool     // its plan needs approval, and no one who may steer has replied `approve` to a request
	restarts     int      // acts after which a new branch or pull request is in order
	troubled     bool     // Linear will not serve it properly, for good
	prod         mark     // when a person last asked it to go on
	resumedAt    int      // how many records it had then, if that was by resuming it

	// What agents did.
	approved       []change
	specs          int // that reported a split
	mergedByBureau bool
	work           []*work
	spent          float64
	sinceResume    float64 // spent since a person last renewed its allowance
	erased         float64 // in records that people have deleted
	cutOff         int     // runs that were cut off
	repeats        map[string]int
	repeatsBegan   int // how many alerts there were when repeats was last empty

	// What was last seen of it.
	issue    linearsim.Issue
	prs      []githubsim.PR
	records  ticket.Records // also those that people have deleted since
	branches []string       // that its records have named
	ran      bool           // an agent has, since the last look
	moved    int            // how many alerts there were before its state or records last changed
}

// wish is a person's act that stands until they take it back.
type wish struct {
	what   string
	intact func() bool // the world still shows it
	lift   func()      // nil if only another act ends it
	scope  scope
	pr     int  // if set, it ends with this pull request
	move   bool // it ends when a person next moves the ticket
	old    bool // it stood before the present tick began
}

// scope is what a wish stops.
type scope int

const (
	stopsNothing scope = iota
	excusesWaiting
	stopsMerge
	stopsAgents
)

// words are something that a person wrote, which an agent must read before a merge.
type words struct {
	what    string
	token   string // found in the prompt of a run that was shown them
	meaning meaning
	readers []ticket.Stage // the stages whose reading counts; all if empty
	pr      int            // if set, they concern only this pull request
	read    bool
	heeded  bool // an agent has reported that they ask to wait

	inherited bool // they were said on its parent
}

type meaning string

const (
	smallTalk meaning = "small talk"
	request   meaning = "a request for a change"
	hold      meaning = "a request to wait"
	question  meaning = "a question"
)

// work is a file that an agent or a person added to the ticket's branch.
type work struct {
	file   string
	home   *machine // where it was made; nil for a person's
	pushed bool
}

// mark is a point in a ticket's history.
type mark struct{ records, alerts int }

var trusted = &ticket.Rules{Self: linearsim.Operator, Trusted: []string{linearsim.App.ID}}

func history(comments []ticket.Comment) *ticket.Snapshot {
	return ticket.Read(&ticket.Ticket{Comments: comments}, trusted)
}

// pr is its newest pull request, or the zero one.
func (j *job) pr() githubsim.PR {
	if len(j.prs) == 0 {
		return githubsim.PR{}
	}
	return j.prs[len(j.prs)-1]
}

func (j *job) owns(branch string) bool {
	if j.cause != nil { // bureau chose its title
		return strings.HasPrefix(branch, "feat/"+strings.TrimPrefix(j.keys[0], linearsim.Team+"-")+"-")
	}
	return strings.Contains(branch, j.name)
}

func (j *job) closed() bool { return isClosed(j.issue) }

func isClosed(issue linearsim.Issue) bool { return issue.State == "Done" || issue.State == "Canceled" }

func (j *job) merged() bool {
	return slices.ContainsFunc(j.prs, func(pr githubsim.PR) bool { return pr.State == "MERGED" })
}

func (j *job) has(label string) bool { return slices.Contains(j.issue.Labels, label) }

func (j *job) wish(wish wish) { j.wishes = append(j.wishes, &wish) }

func (j *job) drop(match func(*wish) bool) { j.wishes = slices.DeleteFunc(j.wishes, match) }

// standing is the first wish that stops at least so much, or nil.
func (j *job) standing(least scope) *wish {
	if i := slices.IndexFunc(j.wishes, func(wish *wish) bool { return wish.scope >= least }); i >= 0 {
		return j.wishes[i]
	}
	return nil
}

// latest is the newest record that it has had, or the zero one.
func (j *job) latest() ticket.Record {
	if len(j.records) == 0 {
		return ticket.Record{}
	}
	return j.records[len(j.records)-1]
}

// notice is the place among its records of one that says whose turn it is, or -1.
// A reading of comments that ask for nothing leaves the turn where it was.
func (j *job) notice() int {
	for i, r := range slices.Backward(j.records) {
		if r.Outcome == ticket.Awaiting {
			return i
		}
		if !ticket.By(ticket.Screen, ticket.Finished)(r) {
			break
		}
	}
	return -1
}

func (j *job) summary() string {
	s := fmt.Sprintf("%s is in %s with %v, and has cost $%.2f\n", j.key, j.issue.State, j.issue.Labels, j.spent)
	for _, r := range j.records {
		s += fmt.Sprintf("  %s:%s $%.2f %s\n", r.Stage, r.Outcome, r.USD, r.Title)
	}
	return s
}

// Which tickets an event can happen to.

func anyTicket(*week, *job) bool { return true }

func isOpen(_ *week, j *job) bool {
	return !j.closed() && j.issue.Team == linearsim.Team && !j.merged()
}

func hasOpenPR(_ *week, j *job) bool { return j.pr().State == "OPEN" }

func hasRecords(w *week, j *job) bool {
	return isOpen(w, j) && len(history(j.issue.Comments).Records) > 0
}

func awaitsPlanApproval(w *week, j *job) bool {
	return isOpen(w, j) && j.latest().Cause == ticket.PlanApproval
}

// hasQuestion leaves out a ticket that was resumed and labelled again before bureau could look.
func hasQuestion(w *week, j *job) bool {
	asked := history(j.issue.Comments).Latest()
	return isParked(w, j) && asked.AsksQuestion() && asked.Cause == ticket.Question && j.resumedAt < len(j.records)
}

func isParked(w *week, j *job) bool { return !j.closed() && j.has(w.label(ticket.NeedsHuman)) }
