package flight

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"
)

// defaultMaxPerDay bounds the tickets of a flight that sets no max_per_day.
const defaultMaxPerDay = 10

// Event is a due time, or a kind of act on GitHub. Its value is its key under "on".
type Event string

// The events.
const (
	Cron        Event = "cron"
	IssueOpened Event = "issue_opened"
	PROpened    Event = "pr_opened"
	PRLabeled   Event = "pr_labeled"
	Push        Event = "push"
)

// GitHubTrigger selects the acts on GitHub for which a flight files a ticket.
// Such a ticket names its flight, so priority plays no part.
type GitHubTrigger struct {
	Event    Event
	Repos    []string // where it applies; none means everywhere
	Labels   []string // all must be present
	Branches []string // patterns; none means the base branch
}

// FilesTicketsIn reports whether the flight has a trigger that files tickets in the repository that isHere accepts.
func (f *Flight) FilesTicketsIn(isHere func(name string) bool) bool {
	watchesHere := slices.ContainsFunc(f.GitHub, func(t GitHubTrigger) bool { return t.AppliesIn(isHere) })
	return (f.Workspace == "" || isHere(f.Workspace)) && (len(f.Cron) > 0 || watchesHere)
}

// TriggerNames lists the triggers that file tickets, for people.
func (f *Flight) TriggerNames() (names []string) {
	for _, s := range f.Cron {
		names = append(names, "cron "+s.Spec)
	}
	for _, t := range f.GitHub {
		name := t.String()
		if len(t.Repos) > 0 {
			name += " in " + strings.Join(t.Repos, ", ")
		}
		names = append(names, name)
	}
	return names
}

// AnsweringSteps are those whose results go back to GitHub: the last steps, with "out: respond", of a flight that opens no pull request.
func (f *Flight) AnsweringSteps() []Step {
	steps := f.AllSteps()
	return slices.DeleteFunc(slices.Clone(steps), func(step Step) bool {
		isAwaited := slices.ContainsFunc(steps, func(other Step) bool { return slices.Contains(other.After(), step.Name) })
		return step.Out != "respond" || isAwaited || f.WantsPR()
	})
}

// AppliesIn reports whether the trigger watches the repository that isHere accepts.
func (t GitHubTrigger) AppliesIn(isHere func(name string) bool) bool {
	return len(t.Repos) == 0 || slices.ContainsFunc(t.Repos, isHere)
}

// WatchesBranch reports whether a push to the branch matches.
func (t GitHubTrigger) WatchesBranch(branch, base string) bool {
	if len(t.Branches) == 0 {
		return branch == base
	}
	return slices.ContainsFunc(t.Branches, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, branch) })
}

// String gives the event and its filter, the same however the file orders or spaces them.
func (t GitHubTrigger) String() string {
	var labels []string
	for _, label := range t.Labels {
		labels = append(labels, fold(label))
	}
	slices.Sort(labels)
	filter := cmp.Or(strings.Join(labels, " + "), strings.Join(slices.Sorted(slices.Values(t.Branches)), ", "))
	return strings.TrimSpace(string(t.Event) + " " + filter)
}

// triggers reads what stands under "on".
func (p parser) triggers(f *Flight) func(*yaml.Node) {
	known := fields{
		"linear_delegation": func(node *yaml.Node) {
			t := &Trigger{}
			p.mapping(node, fields{"team": p.word(&t.Team), "project": p.word(&t.Project), "labels": p.list(&t.Labels)})
			f.Trigger = t
		},
		string(Cron): p.schedules(&f.Cron),
	}
	for _, event := range []Event{IssueOpened, PROpened, PRLabeled, Push} {
		known[string(event)] = func(node *yaml.Node) { f.GitHub = append(f.GitHub, p.gitHubTrigger(event, node)) }
	}
	return func(on *yaml.Node) { p.mapping(on, known) }
}

func (p parser) gitHubTrigger(event Event, node *yaml.Node) GitHubTrigger {
	t := GitHubTrigger{Event: event}
	known := fields{"repos": p.checkedList(&t.Repos, isRepoName, "a repository; write owner/name")}
	if event == Push {
		known["branches"] = p.checkedList(&t.Branches, isBranchPattern, "a branch or a pattern such as release/*")
	} else {
		known["labels"] = p.checkedList(&t.Labels, func(label string) bool { return label != "" }, "a label")
	}
	p.mapping(node, known)
	return t
}

func (p parser) checkedList(into *[]string, isValid func(string) bool, wanted string) func(*yaml.Node) {
	return func(node *yaml.Node) {
		p.list(into)(node)
		for _, item := range *into {
			if !isValid(item) {
				p.fail(node.Line, "%q is not %s", item, wanted)
			}
		}
	}
}

func isRepoName(name string) bool {
	return regexp.MustCompile(`^([\w.-]+/)?[\w.-]+$`).MatchString(name)
}

func isBranchPattern(pattern string) bool {
	neverMatches := pattern == "" || strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "refs/")
	return !neverMatches && doublestar.ValidatePattern(pattern)
}
