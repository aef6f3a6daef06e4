package linear

import "slices"

// Team finds a team by its key, or gives nil.
func (w *Workspace) Team(key string) *Team {
	return first(w.Teams, func(t Team) bool { return same(t.Key, key) })
}

// Label finds a label that the team's tickets can carry, or gives nil.
func (w *Workspace) Label(team string, ref Ref) *Label {
	return first(w.Labels, func(l Label) bool {
		return (l.Team == "" || same(l.Team, team)) && (same(l.ID, ref.ID) || same(l.Name, ref.Name))
	})
}

// State finds a state by its name or id, or gives nil.
func (t *Team) State(ref string) *State {
	return first(t.States, func(s State) bool { return same(s.ID, ref) || same(s.Name, ref) })
}

// FirstState is the team's first state of a type, or nil.
func (t *Team) FirstState(kind string) *State {
	return first(t.States, func(s State) bool { return s.Type == kind })
}

// HasProject reports whether the team has a project of this name or id.
func (t *Team) HasProject(ref string) bool {
	for _, project := range t.Projects {
		if same(project.ID, ref) || same(project.Name, ref) {
			return true
		}
	}
	return false
}

func first[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}
