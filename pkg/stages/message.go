package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Limits on what one message holds. Whatever is cut, the message says so.
const (
	maxDescription = 100_000
	maxComments    = 40_000
	maxDocument    = 12_000
	maxDiff        = 60_000
)

// section is a titled block of someone else's text, or nothing if there is none.
func section(title, body string) string {
	if strings.TrimSpace(body) == "" {
		return ""
	}
	return "## " + title + "\n\n" + text.Block("", text.Redact(body)) + "\n\n"
}

// brief is how every message begins: the ticket, and what people have said.
func brief(ctx context.Context, j *Job) (string, error) {
	s := j.Ticket
	facts := fmt.Sprintf("# Ticket %s\n\nBase branch: origin/%s. Spec directory: %s.\n", s.Key, j.Tips.Base, j.Change.SpecDir)
	if command := j.Settings.TestCmd; command != "" {
		facts += "Test command: " + command + "\n"
	}
	facts += checkFacts(j)
	if j.Settings.TestsElsewhere {
		facts += "Tests that need the network or a database cannot run in your shell. The pipeline runs them, and gives you their output.\n"
	}
	var said strings.Builder
	notes := s.Instructions()
	for _, c := range s.Remarks() {
		fmt.Fprintf(&said, "%s, %s:\n%s\n\n", c.Author.Name, c.At.Format("2 Jan 15:04"), c.Body)
	}
	files, err := j.Linear.Attachments(ctx)
	return facts + "\n" +
		section("Title", s.Title) +
		section("Context", ticketContext(s)) +
		section("Description", text.Head(s.Description, maxDescription)) +
		section("Done when", doneWhen(s.Description)) +
		relatedSection(s.Related) +
		section("Attachments", files) +
		section("Comments, oldest first", text.Tail(said.String(), maxComments)) +
		FollowUpSection(notes) +
		section("The ticket's earlier work is merged. Do only what it was reopened for", s.Reopening().Summary) +
		section("The workspace's guidance", s.Admission().Summary) +
		section("The operator's standing instructions", j.Flight.Instructions), err
}

func ticketContext(s *ticket.Snapshot) string {
	about := fmt.Sprintf("Team %s. Labels: %v.", s.Team, s.Labels)
	if s.Project.Name != "" {
		about += " Project: " + s.Project.Name + "."
	}
	return about
}

// FollowUpSection is people's notes as part of a message.
func FollowUpSection(notes ticket.Records) string {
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

// recordSection is records as an agent needs them: what was said, found and printed.
func recordSection(title string, records ...ticket.Record) string {
	var b strings.Builder
	for i, record := range records {
		if !record.Exists() {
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
func message(ctx context.Context, j *Job, more ...string) (string, error) {
	opening, err := brief(ctx, j)
	if (j.Stage == ticket.Spec || j.Stage == ticket.Build) && j.Ticket.SentBack(j.Stage) {
		opening += "A person moved this ticket back after it had passed your stage. Do what the newest comments ask, even if every task is ticked, and check the work against the ticket as it reads now.\n\n"
	}
	return opening + recordSection("Open work", j.Ticket.Open(j.Stage)...) + strings.Join(more, ""), err
}

// baseDocument is a file of the base branch, which no ticket has been able to edit.
func baseDocument(ctx context.Context, j *Job, title, file string) string {
	if file == "" {
		return ""
	}
	data, _, err := j.Git.Read(ctx, j.Tips.BaseTip, file)
	j.Frame.Warn(err)
	return section(title, text.Head(string(data), maxDocument))
}

func lessons(ctx context.Context, j *Job) string {
	return baseDocument(ctx, j, "Lessons from earlier tickets, as advice", "LESSONS.md")
}
