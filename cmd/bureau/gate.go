package main

import (
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bureau/pkg/config"
	"bureau/pkg/exit"
	"bureau/pkg/gate"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/text"
)

func init() { commands = append(commands, gateCommand) }

const gateCaveat = "bureau's own review is not checked here; the merge stage adds that from the ticket"

// gateReport is the verdict as programs read it.
type gateReport struct {
	PR        int           `json:"pr"`
	Head      string        `json:"head"`
	Decision  gate.Decision `json:"decision"`
	Reasons   []string      `json:"reasons"`
	Checklist []gate.Item   `json:"checklist"`
	Note      string        `json:"note"`
}

func gateCommand() *cobra.Command {
	return reports(&cobra.Command{
		Use:     "gate PR",
		GroupID: groupLook,
		Short:   "Say whether a pull request may merge, and why not",
		Long:    "Apply the merge gate to a pull request, and change nothing. It exits 0 whatever the decision.\nNote that " + gateCaveat + ".",
		Example: "  bureau gate 42\n  bureau gate 42 --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := load(cmd, config.LoadOrDefaults)
			if err != nil {
				return err
			}
			client, name, err := repo.OpenGitHub(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			typed := strings.TrimSpace(args[0])
			number, err := strconv.Atoi(strings.TrimPrefix(path.Base(typed), "#"))
			if err != nil || number <= 0 || strings.Contains(typed, "/") && !strings.Contains(strings.ToLower(typed), strings.ToLower(name)+"/pull/") {
				return exit.BadConfig.Errorf("%q is not a pull request of %s; give its number or its URL", typed, name)
			}
			facts, err := client.Facts(cmd.Context(), number, cfg.Repo.BaseBranch)
			if err != nil {
				return err
			}
			facts.Approved = true
			verdict := gate.Decide(facts, stages.Policy(cfg))
			out := gateReport{PR: number, Head: facts.PR.Head, Decision: verdict.Decision, Reasons: []string{}, Note: gateCaveat}
			for _, reason := range verdict.Reasons {
				out.Reasons = append(out.Reasons, reason.Text)
			}
			for _, item := range verdict.Checklist {
				if item.Name != gate.ApprovedByBureau {
					out.Checklist = append(out.Checklist, item)
				}
			}
			return report(cmd, out, out.print)
		},
	})
}

func (g gateReport) print(w io.Writer) {
	fmt.Fprintf(w, "PR #%d at %.7s: %s\n", g.PR, g.Head, g.Decision)
	for _, item := range g.Checklist {
		fmt.Fprintf(w, "  %s %s\n", map[gate.Decision]string{gate.Merge: "✓", gate.Wait: "…", gate.Refuse: "✗"}[item.Decision], item.Name)
	}
	for _, reason := range g.Reasons {
		fmt.Fprintln(w, "-", text.Line(reason, 400))
	}
	fmt.Fprintln(w, "Note:", g.Note)
}
