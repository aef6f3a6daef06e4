package intake

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func open(t *testing.T) (*standin.World, *repo.Repo) {
	w := standin.New(t.TempDir(), standin.Options{})
	t.Cleanup(w.Close)
	for _, pair := range append(w.Env, "BUREAU_RETRY_SECONDS=0.05", "BUREAU_CONFIG=", "LINEAR_ACCESS_TOKEN=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	r, err := repo.Open(t.Context(), w.Checkout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return w, r
}

func filing(cause string) Filing {
	return Filing{
		ID: ticket.FiledID(ticket.FiledPart, cause), Team: linearsim.Team, Title: "Add coupons", From: "Part 1 of EXP-1",
		Description: "Ask @ada, and see [this](https://example.com).\n\ndeploy", StartAt: ticket.Triage,
	}
}

func mustFile(t *testing.T, r *repo.Repo, f Filing) *ticket.Snapshot {
	t.Helper()
	s, err := File(t.Context(), r, f)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestRacingFilingsMakeOneTicket(t *testing.T) {
	w, r := open(t)
	parent := w.Linear.Issue(w.Linear.AddIssue(linearsim.Issue{Title: "Shop", Project: "Checkout"}))
	blocker := w.Linear.Issue(w.File("Prices"))
	read, err := r.Ticket(t.Context(), parent.Key)
	if err != nil {
		t.Fatal(err)
	}
	f := filing("race")
	f.ParentID, f.ProjectID, f.Priority, f.Labels, f.BlockedBy = parent.ID, read.Project.ID, 2, []ticket.Label{"do not merge"}, []string{blocker.ID}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if _, err := File(t.Context(), r, f); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()

	got := w.Linear.Issue(f.ID)
	if len(w.Linear.Keys()) != 3 || len(got.Comments) != 1 || !slices.Equal(got.Blockers, []string{blocker.Key}) {
		t.Errorf("tickets %v, comments %v, blockers %v", w.Linear.Keys(), got.Comments, got.Blockers)
	}
	if got.Parent != parent.Key || got.Project != "Checkout" || got.Priority != 2 || !slices.Contains(got.Labels, "do not merge") {
		t.Errorf("filed as %+v", got)
	}
	s := mustFile(t, r, f)
	if step := ticket.Next(s, time.Now()); step.Record.To != ticket.Triage {
		t.Errorf("its next step is %+v, and not the move to Triage", step)
	}
}

func TestAFiledTicketHoldsNoOrdersOrMentions(t *testing.T) {
	_, r := open(t)
	s := mustFile(t, r, filing("text"))
	if command := s.Described(); command != "" {
		t.Errorf("it commands %q", command)
	}
	for _, want := range []string{"Part 1 of EXP-1.", "`@ada`", `\[this]`} {
		if !strings.Contains(s.Description, want) {
			t.Errorf("%q lacks %q", s.Description, want)
		}
	}
}

func TestACutOffFilingStartsNothingAndYieldsToAPerson(t *testing.T) {
	w, r := open(t)
	for state, want := range map[string]ticket.Action{"Backlog": ticket.Ignore, "Canceled": ticket.Ignore, "Triage": ticket.Write} {
		f := filing(state)
		if err := r.Tickets.Create(t.Context(), f.newTicket()); err != nil {
			t.Fatal(err)
		}
		w.Linear.Move(f.ID, state)
		s, err := r.Ticket(t.Context(), f.ID)
		if err != nil {
			t.Fatal(err)
		}
		if step := ticket.Next(s, time.Now()); step.Do != want || step.Record.To != "" {
			t.Errorf("in %s, its next step is %+v", state, step)
		}
		isStarted := mustFile(t, r, f).Filing().To != ""
		if isStarted != (state == "Backlog") {
			t.Errorf("in %s, the repeat started it: %v", state, isStarted)
		}
	}
}

func TestAFullWorkspaceIsNamed(t *testing.T) {
	w, r := open(t)
	earlier := filing("earlier")
	mustFile(t, r, earlier)
	w.Linear.SetFull(true)
	mustFile(t, r, earlier)
	if _, err := File(t.Context(), r, filing("later")); err == nil || !strings.Contains(err.Error(), "archive closed ones") {
		t.Errorf("got %v", err)
	}
}
