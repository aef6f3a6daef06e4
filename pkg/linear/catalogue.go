package linear

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// catalogueLife is how long reads go without asking for the catalogue again.
const catalogueLife = time.Minute

var usualLabels = []ticket.Label{
	ticket.Lane, ticket.Implementable, ticket.NeedsHuman, ticket.Blocked, ticket.WIP, ticket.NeedsUX,
	ticket.NeedsCopy, ticket.NeedsResearch, ticket.Small, ticket.NoCIFix, ticket.NoConflictFix, ticket.NoCommentFix,
	ticket.NeedsPlanApproval,
}

type labelRow struct {
	ID, Name string
	IsGroup  bool
	Team     struct{ Key string }
	Parent   struct{ Name string }
}

// catalogue is what Linear has for the served teams. It is replaced, never changed.
type catalogue struct {
	read   time.Time
	viewer ticket.Person
	teams  []*teamCatalogue
}

func (k *catalogue) stale() bool { return time.Since(k.read) > catalogueLife }

// Viewer is the identity that bureau runs as. Like HasState, it
// answers once Board or Ticket has succeeded.
func (c *Client) Viewer() ticket.Person { return c.known.Load().viewer }

// catalogue gives the catalogue at hand, however old, or reads the first.
func (c *Client) catalogue(ctx context.Context) (*catalogue, error) {
	if known := c.known.Load(); known.viewer.ID != "" {
		return known, nil
	}
	return c.refresh(ctx)
}

func (c *Client) refresh(ctx context.Context) (*catalogue, error) {
	resp, err := readCatalogue(ctx, c.api(), c.opts.teamKeys(), "", "")
	if err != nil {
		return nil, err
	}
	return c.learn(ctx, resp.Viewer, resp.WorkflowStates, resp.IssueLabels)
}

// expire makes the next read fetch the catalogue.
func (c *Client) expire() {
	known := *c.known.Load()
	known.read = time.Time{}
	c.known.Store(&known)
}

// learn checks the configuration against what Linear has, and keeps the result.
func (c *Client) learn(ctx context.Context, viewer ticket.Person, someStates statePage, someLabels labelPage) (*catalogue, error) {
	var (
		states pages[State]
		labels pages[labelRow]
	)
	for {
		if err := cmp.Or(states.add(someStates.Nodes, someStates.PageInfo), labels.add(someLabels.Nodes, someLabels.PageInfo)); err != nil {
			return nil, err
		}
		if states.done && labels.done {
			break
		}
		resp, err := readCatalogue(ctx, c.api(), c.opts.teamKeys(), states.after, labels.after)
		if err != nil {
			return nil, err
		}
		someStates, someLabels = resp.WorkflowStates, resp.IssueLabels
	}
	k := &catalogue{read: time.Now(), viewer: viewer}
	for _, options := range c.opts.Teams {
		team, err := c.learnTeam(ctx, options, states.rows, labels.rows)
		if err != nil {
			return nil, err
		}
		k.teams = append(k.teams, team)
	}
	if !slices.ContainsFunc(k.teams, (*teamCatalogue).works) {
		return nil, c.noTeamWorks(ctx, k)
	}
	c.known.Store(k)
	return k, nil
}

// noTeamWorks is the first team's trouble, which is then everyone's.
func (c *Client) noTeamWorks(ctx context.Context, k *catalogue) error {
	first := &teamCatalogue{}
	if len(k.teams) > 0 {
		first = k.teams[0]
	}
	if len(first.all) > 0 {
		return first.trouble
	}
	workspace, err := c.Workspace(ctx)
	if err != nil {
		return err
	}
	return unknownTeam(first.Key, "set the team's key in .bureau.json to one of: "+list(workspace.Teams, func(t Team) string { return t.Key }))
}

func unknownTeam(key, remedy string) error {
	return fault.BadConfig.Errorf("Linear has no team %q that this key can see; %s", key, remedy)
}

func (k *teamCatalogue) findStates(opts Options) error {
	k.states = map[ticket.State]string{}
	for _, state := range ticket.Route {
		want := cmp.Or(strings.TrimSpace(k.States[state]), state.Name())
		if i := slices.IndexFunc(k.all, func(s State) bool { return same(s.ID, want) || same(s.Name, want) }); i >= 0 {
			k.states[state] = k.all[i].ID
		}
	}
	taken := map[string]ticket.State{}
	for _, state := range opts.Needed {
		id := k.states[state]
		if id == "" {
			return k.unknownState(state)
		}
		if other := taken[id]; other != "" && other != state {
			return fault.BadConfig.Errorf("the states %q and %q are one state in Linear; give each its own in .bureau.json", other, state)
		}
		taken[id] = state
	}
	if i := slices.IndexFunc(k.all, func(s State) bool { return s.Type == "canceled" && !same(s.Name, "Duplicate") }); i >= 0 {
		k.states[ticket.Canceled] = k.all[i].ID // for sub-issues whose parent is cancelled
	}
	// An optional state must not shadow one that is in use, or one that was configured.
	for _, state := range ticket.Route {
		if id := k.states[state]; taken[id] == "" && k.States[state] != "" {
			taken[id] = state
		}
	}
	for state, id := range k.states {
		if other := taken[id]; other != "" && other != state {
			delete(k.states, state)
		}
	}
	return nil
}

func (k *teamCatalogue) unknownState(state ticket.State) error {
	return fault.BadConfig.Errorf("team %s has no state %q; run bureau init to create it, or set the state %q in .bureau.json to one of: %s",
		k.Key, cmp.Or(k.States[state], state.Name()), state, list(k.all, func(s State) string { return s.Name }))
}

// findLabels lets a label be missing only under its usual name, where it cannot be a typing mistake.
func (k *teamCatalogue) findLabels(opts Options) error {
	k.refs = map[ticket.Label]Ref{}
	for _, label := range usualLabels {
		given := opts.Labels[label]
		k.refs[label] = Ref{Name: opts.labelName(label)}
		if i := slices.IndexFunc(k.labels, func(l labelRow) bool { return same(l.ID, given.ID) }); i >= 0 {
			k.refs[label] = Ref{k.labels[i].ID, k.labels[i].Name}
			continue
		}
		want := cmp.Or(given.Name, given.ID, string(label))
		exists := slices.ContainsFunc(k.labels, func(l labelRow) bool { return same(l.Name, want) })
		if !exists && !same(want, string(label)) {
			return k.unknownLabel(want)
		}
	}
	return nil
}

func (k *teamCatalogue) unknownLabel(name string) error {
	return fault.BadConfig.Errorf("team %s has no label %q; create it in Linear, or name one of these in .bureau.json: %s",
		k.Key, name, list(k.labels, func(l labelRow) string { return l.Name }))
}

func (o Options) labelName(label ticket.Label) string {
	return cmp.Or(strings.TrimSpace(o.Labels[label].Name), string(label))
}

// labelIDs lists the labels that read as this one, the one to add first.
func (k *teamCatalogue) labelIDs(label ticket.Label) (ids []string) {
	ref := cmp.Or(k.refs[label], Ref{Name: string(label)})
	var former []string
	for _, l := range k.labels {
		switch {
		case l.ID == ref.ID:
			ids = slices.Insert(ids, 0, l.ID)
		case same(l.Name, ref.Name):
			ids = append(ids, l.ID)
		case k.holds[l.ID] == label:
			former = append(former, l.ID)
		}
	}
	return append(ids, former...)
}

// label gives bureau's name for a label. One that merely bears the usual name
// of a renamed label has none, or it would act as that label. Holding labels
// are the exception, since for them the careful answer is to hold.
func (k *teamCatalogue) label(row labelRow) (label ticket.Label, ok bool) {
	ok = true
	for _, usual := range usualLabels {
		if ref := k.refs[usual]; row.ID == ref.ID || same(row.Name, ref.Name) {
			return usual, true
		}
		ok = ok && !same(row.Name, string(usual))
	}
	if hold := k.holds[row.ID]; hold != "" {
		return hold, true
	}
	return ticket.Label(row.Name), ok
}

// state maps a state of any team. Linear archives finished tickets by itself,
// and their work is still done.
func (k *catalogue) state(s State, archived time.Time, trashed bool) ticket.State {
	state := ticket.Unstarted
	switch s.Type {
	case "completed":
		state = ticket.Done
	case "canceled", "duplicate":
		state = ticket.Canceled
	case "started":
		state = ticket.Elsewhere
	}
	ids := k.teamOf(s).states
	if i := slices.IndexFunc(ticket.Route, func(r ticket.State) bool { return s.ID != "" && ids[r] == s.ID }); i >= 0 {
		state = ticket.Route[i]
	}
	archivedUnfinished := !archived.IsZero() && state != ticket.Done
	if trashed || archivedUnfinished {
		return ticket.Canceled
	}
	return state
}

func (k *catalogue) delegated(to ticket.Person) bool { return k.viewer.App && to.ID == k.viewer.ID }

func same(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// list names the choices in an error.
func list[T any](choices []T, name func(T) string) string {
	var names []string
	for _, choice := range choices {
		names = append(names, name(choice))
	}
	slices.Sort(names)
	return cmp.Or(text.Line(strings.Join(names, ", "), 600), "(none)")
}
