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

// section is a title over blocks of someone else's text, or nothing if there is none.
// A resumed conversation gets only the blocks that it has not had.
func section(title string, bodies ...string) string {
	var blocks strings.Builder
	for _, body := range bodies {
		if strings.TrimSpace(body) != "" {
			blocks.WriteString(text.Block("", text.Redact(body)) + "\n\n")
		}
	}
	if blocks.Len() == 0 {
		return ""
	}
	return "## " + title + "\n\n" + blocks.String()
}

// newestOf keeps as much of the end of a list as one section may hold.
func newestOf(entries []string) []string {
	room := maxComments
	for i, entry := range slices.Backward(entries) {
		if len(entry) > room {
			cut := text.Tail(strings.Join(entries[:i+1], "\n\n"), max(room, 200))
			return append([]string{cut}, entries[i+1:]...)
		}
		room -= len(entry)
	}
	return entries
}

// brief is how every message begins: the ticket, and what people have said.
func brief(ctx context.Context, j *Job) (string, error) {
	s := j.Ticket
	facts := fmt.Sprintf("# Ticket %s\n\nBase branch: origin/%s. Spec directory: %s.\n", s.Key, j.Tips.Base, j.Change.SpecDir)
	if s.SkipsSpec() {
		facts += "This ticket has no spec, and needs none.\n"
	}
	if command := j.Settings.TestCmd; command != "" {
		facts += "Test command: " + command + "\n"
	}
	facts += checkFacts(j)
	if j.Tree.PrivateSpec() != "" {
		facts += "The spec directory is never committed, and neither CI nor the pipeline's tests see it. If a formatter or linter objects to it in your shell, that is no failure.\n"
	}
	if j.Settings.TestsElsewhere {
		facts += "Tests that need the network or a database cannot run in your shell. The pipeline runs them, and gives you their output.\n"
	}
	var said []string
	notes := s.Instructions()
	for _, c := range s.Dialogue(ownLastReview(j)) {
		said = append(said, fmt.Sprintf("%s, %s:\n%s", c.Author.Name, c.At.Format("2 Jan 15:04"), c.Body))
	}
	related := s.Related
	if s.Parent != nil { // which is shown in full
		related.Parent = ticket.Relative{}
	}
	trigger, err := triggerSection(ctx, j)
	if err != nil {
		return "", err
	}
	files, err := j.Linear.Attachments(ctx)
	return facts + "\n" + trigger +
		section("Title", s.Title) +
		section("Context", ticketContext(s)) +
		section("Description", text.Head(s.Description, maxDescription)) +
		section("Done when", doneWhen(s.Description)) +
		parentSections(s) +
		relatedSection(related) +
		section("Attachments", files) +
		section("Comments, oldest first", newestOf(said)...) +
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
	var said []string
	for _, note := range notes {
		said = append(said, titleOf(note)+":\n"+note.Summary)
	}
	return section("Follow-ups, oldest first", newestOf(said)...)
}

// titleOf tells a record from an earlier one with the same words, which a resumed conversation may have had.
func titleOf(record ticket.Record) string {
	if record.ID == "" {
		return record.Title
	}
	return fmt.Sprintf("%s [%.8s]", record.Title, record.ID)
}

// doneWhen is the criteria of a description that is too long to be given whole, so that the cut cannot lose them.
func doneWhen(description string) string {
	if len(description) <= maxDescription {
		return ""
	}
	criteria := markdown.Sections(description, func(line markdown.Line) bool {
		// People write the words as a heading, in bold, as a list item or bare.
		return strings.HasPrefix(strings.ToLower(strings.TrimLeft(line.Text, "#*_-\\ \t")), "done when")
	})
	return text.Head(criteria, maxDocument)
}

// recordSection is records as an agent needs them: what was said, found and printed, each once.
func recordSection(title string, records ...ticket.Record) string {
	var entries []string
	said := map[string]bool{"": true}
	for _, record := range records {
		if !record.Exists() {
			continue
		}
		parts := []string{record.Summary}
		for _, finding := range record.Findings {
			parts = append(parts, finding.String())
		}
		entry := titleOf(record)
		for _, part := range append(parts, outputOf(record)) {
			if !said[part] {
				entry += "\n" + part
			}
			said[part] = true
		}
		entries = append(entries, entry)
	}
	return section(title, newestOf(entries)...)
}

// message is the brief, the stage's open work and whatever else it is given.
func message(ctx context.Context, j *Job, more ...string) (string, error) {
	opening, err := brief(ctx, j)
	open := j.Ticket.StillOpen(j.Stage).Where(func(r ticket.Record) bool { return r.ID != ownLastReview(j).ID })
	return opening + sentBack(j) + recordSection("Open work", open...) + strings.Join(more, ""), err
}

// ownLastReview is the record that a reviewer is shown as its last review, and so nowhere else.
func ownLastReview(j *Job) ticket.Record {
	if j.Stage != ticket.CodeReview {
		return ticket.Record{}
	}
	return j.Ticket.LastReview()
}

// sentBack tells the spec's writer or the builder that a person has returned its work.
func sentBack(j *Job) string {
	authors := j.Stage == ticket.Spec || j.Stage == ticket.Build
	if !authors || !j.Ticket.SentBack(j.Stage) {
		return ""
	}
	return "A person moved this ticket back after it had passed your stage. Do what the newest comments ask, even if every task is ticked, and check the work against the ticket as it reads now.\n\n"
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
