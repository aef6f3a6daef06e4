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

// catalogue maps the team's states and labels to bureau's. It is replaced, never changed.
type catalogue struct {
	read   time.Time
	viewer ticket.Person
	all    []State
	states map[ticket.State]string // to ids
	labels []labelRow              // those that fit the team's tickets, its own first
	refs   map[ticket.Label]Ref    // bureau's labels; an ID only where a configured one exists
	holds  Holds
}

func (k *catalogue) stale() bool { return time.Since(k.read) > catalogueLife }

// Viewer is the identity that bureau runs as. Like HasState and HasLabel, it
// answers once Board or Ticket has succeeded.
func (c *Client) Viewer() ticket.Person { return c.known.Load().viewer }

// HasState reports whether the team has the state.
func (c *Client) HasState(state ticket.State) bool { return c.known.Load().states[state] != "" }

// HasLabel reports whether the label exists for the team's tickets.
func (c *Client) HasLabel(label ticket.Label) bool { return len(c.known.Load().labelIDs(label)) > 0 }

// catalogue gives the catalogue at hand, however old, or reads the first.
func (c *Client) catalogue(ctx context.Context) (*catalogue, error) {
	if known := c.known.Load(); known.viewer.ID != "" {
		return known, nil
	}
	return c.refresh(ctx)
}

func (c *Client) refresh(ctx context.Context) (*catalogue, error) {
	resp, err := readCatalogue(ctx, c.api(), c.opts.Team, "", "")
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
		resp, err := readCatalogue(ctx, c.api(), c.opts.Team, states.after, labels.after)
		if err != nil {
			return nil, err
		}
		someStates, someLabels = resp.WorkflowStates, resp.IssueLabels
	}
	if len(states.rows) == 0 {
		return nil, c.unknownTeam(ctx)
	}
	k := &catalogue{read: time.Now(), viewer: viewer, all: states.rows}
	k.labels = slices.DeleteFunc(labels.rows, func(l labelRow) bool { return l.IsGroup })
	slices.SortStableFunc(k.labels, func(a, b labelRow) int { return cmp.Compare(b.Team.Key, a.Team.Key) })
	if err := cmp.Or(k.findStates(c.opts), k.findHolds(ctx, c.opts), k.findLabels(c.opts)); err != nil {
		return nil, err
	}
	c.known.Store(k)
	return k, nil
}

func (c *Client) unknownTeam(ctx context.Context) error {
	workspace, err := c.Workspace(ctx)
	if err != nil {
		return err
	}
	return fault.BadConfig.Errorf("Linear has no team %q that this key can see; set the team's key in .bureau.json to one of: %s",
		c.opts.Team, list(workspace.Teams, func(t Team) string { return t.Key }))
}

func (k *catalogue) findStates(opts Options) error {
	k.states = map[ticket.State]string{}
	for _, state := range ticket.Route {
		want := cmp.Or(strings.TrimSpace(opts.States[state]), state.Name())
		if i := slices.IndexFunc(k.all, func(s State) bool { return same(s.ID, want) || same(s.Name, want) }); i >= 0 {
			k.states[state] = k.all[i].ID
		}
	}
	taken := map[string]ticket.State{}
	for _, state := range opts.Needed {
		id := k.states[state]
		if id == "" {
			return k.unknownState(opts, state)
		}
		if other := taken[id]; other != "" && other != state {
			return fault.BadConfig.Errorf("the states %q and %q are one state in Linear; give each its own in .bureau.json", other, state)
		}
		taken[id] = state
	}
	// An optional state must not shadow one that is in use, or one that was configured.
	for _, state := range ticket.Route {
		if id := k.states[state]; taken[id] == "" && opts.States[state] != "" {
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

func (k *catalogue) unknownState(opts Options, state ticket.State) error {
	return fault.BadConfig.Errorf("team %s has no state %q; run bureau init to create it, or set the state %q in .bureau.json to one of: %s",
		opts.Team, cmp.Or(opts.States[state], state.Name()), state, list(k.all, func(s State) string { return s.Name }))
}

// findLabels lets a label be missing only under its usual name, where it cannot be a typing mistake.
func (k *catalogue) findLabels(opts Options) error {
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
			return k.unknownLabel(opts.Team, want)
		}
	}
	return nil
}

func (k *catalogue) unknownLabel(team, name string) error {
	return fault.BadConfig.Errorf("team %s has no label %q; create it in Linear, or name one of these in .bureau.json: %s",
		team, name, list(k.labels, func(l labelRow) string { return l.Name }))
}

func (o Options) labelName(label ticket.Label) string {
	return cmp.Or(strings.TrimSpace(o.Labels[label].Name), string(label))
}

// labelIDs lists the labels that read as this one, the one to add first.
func (k *catalogue) labelIDs(label ticket.Label) (ids []string) {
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
func (k *catalogue) label(row labelRow) (label ticket.Label, ok bool) {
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
	if i := slices.IndexFunc(ticket.Route, func(r ticket.State) bool { return s.ID != "" && k.states[r] == s.ID }); i >= 0 {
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
