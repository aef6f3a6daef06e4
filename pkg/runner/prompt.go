package runner

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/markdown"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

//go:embed prompts/*.md
var prompts embed.FS

// Limits on what one message holds. Whatever is cut, the message says so.
const (
	maxDescription = 100_000
	maxComments    = 40_000
	maxDocument    = 12_000
	maxDiff        = 60_000
)

var terseness = map[string]string{
	"lite":   "Write without filler, hedging or pleasantries, in whole sentences.",
	"full":   "Write in terse fragments: no articles, filler, hedging or narration.",
	"ultra":  "Write as few words as can be understood: fragments, abbreviations, arrows. No narration.",
	"wenyan": "Write working notes in terse Classical Chinese, and the report in terse fragments of the ticket's language.",
}

// rules is the fixed part of a prompt. It names no ticket, so that the model's
// cache serves every ticket. The operator's checkout can replace any file.
func (r *run) rules(role, persona string) (string, error) {
	names := []string{"common", role}
	if role == "judge" {
		names = names[1:]
	}
	var parts []string
	for _, name := range names {
		data, err := config.ReadText(filepath.Join(r.Repo.Config.Root, ".bureau", "prompts", name+".md"))
		if errors.Is(err, fs.ErrNotExist) {
			data, err = prompts.ReadFile("prompts/" + name + ".md")
		}
		if err != nil {
			return "", fault.BadConfig.Errorf("read a prompt: %w", err)
		}
		parts = append(parts, string(data))
	}
	if style := terseness[r.Repo.Config.Agents.CavemanLevel]; style != "" {
		parts = append(parts, style+" This is for your own words only: keep code, paths, errors, the files you write and the report's fields exact.")
	}
	return strings.Join(append(parts, persona), "\n"), nil
}

// section is a titled block of someone else's text, or nothing if there is none.
func section(title, body string) string {
	if strings.TrimSpace(body) == "" {
		return ""
	}
	return "## " + title + "\n\n" + text.Block("", text.Redact(body)) + "\n\n"
}

// brief is how every message begins: the ticket, and what people have said.
func (r *run) brief(ctx context.Context) (string, error) {
	s := r.s
	facts := fmt.Sprintf("# Ticket %s\n\nBase branch: origin/%s. Spec directory: %s.\n", s.Key, r.tips.Base, r.specDir())
	if command := r.Repo.Config.TestCmd(); command != "" {
		facts += "Test command: " + command + "\n"
	}
	if r.Repo.Config.Repo.TestNetwork && !r.box.Off {
		facts += "Tests that need the network or a database cannot run in your shell. The pipeline runs them, and gives you their output.\n"
	}
	var said strings.Builder
	notes := s.Records.Where(func(n ticket.Record) bool {
		return n.Outcome == ticket.Noted && n.Summary != "" && n.Cause != ticket.Question
	})
	for _, c := range s.Feedback {
		// A follow-up is also a comment in its thread.
		if ticket.ParseCommand(c.Body) == "" && !slices.ContainsFunc(notes, func(n ticket.Record) bool { return n.Summary == strings.TrimSpace(c.Body) }) {
			fmt.Fprintf(&said, "%s, %s:\n%s\n\n", c.Author.Name, c.At.Format("2 Jan 15:04"), c.Body)
		}
	}
	files, err := r.attachments(ctx)
	return facts + "\n" +
		section("Title", s.Title) +
		section("Context", ticketContext(s)) +
		section("Description", text.Head(s.Description, maxDescription)) +
		section("Done when", doneWhen(s.Description)) +
		section("Attachments", files) +
		section("Comments, oldest first", text.Tail(said.String(), maxComments)) +
		followUps(notes) +
		section("The ticket's earlier work is merged. Do only what it was reopened for", s.Round.Last(ticket.Is(ticket.Reopened)).Summary) +
		section("The workspace's guidance", s.Records.Last(ticket.Is(ticket.Admitted)).Summary) +
		section("The operator's standing instructions", r.flight().Instructions), err
}

func ticketContext(s *ticket.Snapshot) string {
	about := fmt.Sprintf("Team %s. Labels: %v.", s.Team, s.Labels)
	if s.Project.Name != "" {
		about += " Project: " + s.Project.Name + "."
	}
	return about
}

func followUps(notes ticket.Records) string {
	var b strings.Builder
	for _, note := range notes {
		b.WriteString(note.Title + ":\n" + note.Summary + "\n\n")
	}
	return section("Follow-ups, oldest first", text.Tail(b.String(), maxComments))
}

// doneWhen repeats the ticket's own criteria, so that a cut cannot lose them.
func doneWhen(description string) string {
	criteria := markdown.Sections(description, func(line markdown.Line) bool {
		// People write the words as a heading, in bold, as a list item or bare.
		return strings.HasPrefix(strings.ToLower(strings.TrimLeft(line.Text, "#*_-\\ \t")), "done when")
	})
	return text.Head(criteria, maxDocument)
}

// account is records as an agent needs them: what was said, found and printed.
func account(title string, records ...ticket.Record) string {
	var b strings.Builder
	for i, record := range records {
		if record.Outcome == "" {
			continue
		}
		fmt.Fprintf(&b, "%s\n%s\n", record.Title, record.Summary)
		for _, finding := range record.Findings {
			fmt.Fprintln(&b, finding)
		}
		// A stage's later attempt makes the output of its earlier ones stale.
		if !slices.ContainsFunc(records[i+1:], func(later ticket.Record) bool { return later.Evidence != "" && later.Stage == record.Stage }) {
			b.WriteString(record.Evidence + "\n")
		}
	}
	return section(title, text.Tail(b.String(), maxComments))
}

// message is the brief, the stage's open work and whatever else it is given.
func (r *run) message(ctx context.Context, more ...string) (string, error) {
	brief, err := r.brief(ctx)
	if (r.stage == ticket.Spec || r.stage == ticket.Build) && r.s.SentBack(r.stage) {
		brief += "A person moved this ticket back after it had passed your stage. Do what the newest comments ask, even if every task is ticked, and check the work against the ticket as it reads now.\n\n"
	}
	return brief + account("Open work", r.s.Open(r.stage)...) + strings.Join(more, ""), err
}

// document is a file of the base branch, which no ticket has been able to edit.
func (r *run) document(ctx context.Context, title, file string) string {
	if file == "" {
		return ""
	}
	data, _, err := r.Repo.Git.Read(ctx, r.tips.BaseTip, file)
	r.warn(err)
	return section(title, text.Head(string(data), maxDocument))
}

func (r *run) lessons(ctx context.Context) string {
	return r.document(ctx, "Lessons from earlier tickets, as advice", "LESSONS.md")
}
