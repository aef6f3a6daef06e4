// Package flight reads flights and personas. It runs nothing.
//
// A flight is a Markdown file in .bureau/flights. Its front matter says which
// tickets it takes, and its prose gives standing instructions. Each H2 is a
// step for one agent, with options on lines of the form "> key: value". With
// no steps, the usual stages do the work. Steps that need several pull requests
// run on sub-issues (subissues.go).
//
// A persona is a Markdown file in .bureau/personas whose body is a system
// prompt. A few are built in.
//
// Names of flights, steps and personas are lower-cased, so that letter case
// changes nothing.
package flight

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/ticket"
)

// Flight is one way to handle a kind of ticket.
type Flight struct {
	Name           string   // the file's name without .md
	Title          string   // the H1
	Instructions   string   // the prose before the first step
	Trigger        *Trigger // nil if it matches no ticket by itself
	Priority       int      // the highest match wins
	Workspace      string
	Persona        string
	Model          string
	Out            string // pr, push, respond, diff, report, none or free text
	Route          string // short or full
	ServiceProfile string
	Tags           []string
	MaxConcurrent  int    // 0 is no limit
	Steps          []Step // in the file's order

	// The triggers that file tickets for the flight.
	Cron      []Schedule
	GitHub    []GitHubTrigger
	MaxPerDay int // tickets that they may file in 24 hours
}

// Step is one agent's part of a flight. Persona and Model are the flight's
// unless the step names its own.
type Step struct {
	Name      string
	Prompt    string
	Persona   string
	Model     string
	Out       string
	Needs     []string // starts after these, in a new conversation
	Continues string   // starts after this one, in its conversation
	Gates     []string // ci, review, approve or merge: they hold the step's dependants
	Branch    string   // asks for a pull request of its own, and ends that branch's name
	Each      string   // describes a collection; a copy runs for each item, in place of {}
	Line      int
}

// After lists the steps that must be done first.
func (s Step) After() []string {
	if s.Continues != "" {
		return []string{s.Continues}
	}
	return s.Needs
}

// Responds reports whether the step only answers, and leaves the branch alone.
func (s Step) Responds() bool { return responds(s.Out) }

// Responds reports whether no part of the flight changes the branch.
func (f *Flight) Responds() bool {
	if len(f.Steps) == 0 {
		return responds(f.Out)
	}
	return !slices.ContainsFunc(f.Steps, func(s Step) bool { return !s.Responds() })
}

func responds(out string) bool { return out == "respond" || out == "report" || out == "none" }

// Ready lists the steps that are not done, and wait for none that is not.
func (f *Flight) Ready(done map[string]bool) (ready []Step) {
	for _, step := range f.Steps {
		if !done[step.Name] && !slices.ContainsFunc(step.After(), func(name string) bool { return !done[name] }) {
			ready = append(ready, step)
		}
	}
	return ready
}

// Trigger selects tickets. Every filter that is set must match.
type Trigger struct {
	Team    string // its key
	Project string // its name
	Labels  []string
}

// Matches reports whether the ticket passes every filter.
func (t *Trigger) Matches(tk *ticket.Ticket) bool {
	return t != nil &&
		(t.Team == "" || strings.EqualFold(t.Team, tk.Team)) &&
		(t.Project == "" || strings.EqualFold(t.Project, tk.Project.Name)) &&
		!slices.ContainsFunc(t.Labels, func(label string) bool { return !tk.Has(ticket.Label(label)) })
}

// overlaps reports whether one ticket could match both flights at one priority.
// Labels never keep two apart, since a ticket may carry them all.
func (f *Flight) overlaps(other *Flight) bool {
	meet := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	a, b := f.Trigger, other.Trigger
	return a != nil && b != nil && f.Priority == other.Priority && meet(a.Team, b.Team) && meet(a.Project, b.Project)
}

// Linear stores brackets behind a backslash.
var modelTag = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\[\s*model\s*=\s*([a-z0-9][\w.-]{0,63})\s*\\?\]`)
})

// ModelTag gives the model that a description asks for with [model=NAME], or
// "". The caller checks it against the allowed list.
func ModelTag(description string) string {
	if match := modelTag().FindStringSubmatch(description); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}
