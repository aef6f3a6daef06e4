package main

import (
	"context"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

func init() { commands = append(commands, gateCommand) }

// gateReport is the verdict as programs read it. It may only gain fields.
type gateReport struct {
	PR        int           `json:"pr"`
	Head      string        `json:"head"`
	Ticket    string        `json:"ticket"` // empty if none was found
	Decision  gate.Decision `json:"decision"`
	Reasons   []string      `json:"reasons"`
	Checklist []gate.Item   `json:"checklist"`
	Unjudged  []string      `json:"unjudged"`
	Note      string        `json:"note"`
}

func gateCommand() *cobra.Command {
	return reports(&cobra.Command{
		Use:     "gate PR",
		GroupID: groupLook,
		Short:   "Say whether a pull request may merge, and why not",
		Long: `Apply the merge stage's gate to a pull request, and change nothing. It exits 0 whatever the decision.
Without a ticket or a Linear key it judges the rest, and says what it left out.`,
		Example: "  bureau gate 42\n  bureau gate 42 --json",
		Args:    cobra.ExactArgs(1),
		RunE:    runGate,
	})
}

func runGate(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	cfg, err := load(cmd, config.LoadOrDefaults)
	if err != nil {
		return err
	}
	r, err := repo.OpenForReading(ctx, cfg)
	if err != nil {
		return err
	}
	defer r.Close()
	number, err := parsePR(args[0], r.Name)
	if err != nil {
		return err
	}
	pr, err := r.GitHub.PR(ctx, number)
	if err != nil {
		return err
	}

	out := gateReport{PR: number, Head: pr.Head, Reasons: []string{}, Unjudged: []string{}}
	var unread []string
	s, err := ticketOfPR(ctx, cfg, pr)
	switch {
	case s != nil:
		out.Ticket, out.Note = s.Key, "judged with its ticket, "+s.Key
	case err == nil:
		out.Note = "no open ticket has this pull request"
	case fault.Is(err, fault.BadConfig):
		out.Note = "no ticket was looked for (" + err.Error() + ")"
	default: // a ticket that could not be read may forbid the merge
		out.Note, unread = "Linear did not answer", []string{"the tickets: " + err.Error()}
	}
	verdict := merge.NewReader(r).Explain(ctx, pr, s, unread...)
	out.Decision, out.Checklist = verdict.Decision, verdict.Checklist
	for _, reason := range verdict.Reasons {
		out.Reasons = append(out.Reasons, text.Redact(reason.Text))
	}
	if len(verdict.Unjudged) > 0 {
		out.Unjudged = verdict.Unjudged
		out.Note += ", so these were not judged: " + strings.Join(verdict.Unjudged, "; ")
	}
	return report(cmd, out, out.print)
}

// parsePR reads a number, or the URL of a pull request in this repository.
func parsePR(typed, repoName string) (int, error) {
	typed = strings.TrimSpace(typed)
	number, err := strconv.Atoi(strings.TrimPrefix(path.Base(typed), "#"))
	elsewhere := strings.Contains(typed, "/") && !strings.Contains(strings.ToLower(typed), strings.ToLower(repoName)+"/pull/")
	if err != nil || number <= 0 || elsewhere {
		return 0, fault.BadConfig.Errorf("%q is not a pull request of %s; give its number or its URL", typed, repoName)
	}
	return number, nil
}

// ticketOfPR finds the open ticket whose marker names the pull request's branch, or gives nil.
func ticketOfPR(ctx context.Context, cfg *config.Config, pr *gate.PR) (*ticket.Snapshot, error) {
	if pr.State != gate.StateOpen || pr.Fork {
		return nil, nil
	}
	if cfg.Team().Key == "" {
		return nil, fault.BadConfig.Errorf("no Linear team is configured")
	}
	r, err := repo.New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	board, err := r.Board(ctx)
	for _, s := range board {
		ours := s.Repo == "" || strings.EqualFold(s.Repo, r.Name)
		if ours && s.Branch == pr.Branch {
			return s, nil
		}
	}
	return nil, err
}

func (g gateReport) print(w io.Writer) {
	fmt.Fprintf(w, "PR #%d at %.7s: %s\n", g.PR, g.Head, g.Decision)
	for _, item := range g.Checklist {
		fmt.Fprintf(w, "  %s %s\n", map[gate.Decision]string{gate.Merge: "✓", gate.Wait: "…", gate.Refuse: "✗"}[item.Decision], item.Name)
	}
	for _, reason := range g.Reasons {
		fmt.Fprintln(w, "-", text.Line(reason, 400))
	}
	fmt.Fprintln(w, "Note:", text.Line(g.Note, 600))
}
