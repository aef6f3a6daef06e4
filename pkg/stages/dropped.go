package stages

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
)

// dropped lists the tasks and the lines of the spec that were reviewed, and that no longer stand in those words.
func dropped(ctx context.Context, j *Job) (gone []string, err error) {
	for _, name := range []string{"spec.md", "tasks.md"} {
		reviewed, err := readEarlierSpec(ctx, j, j.Ticket.LastPlanning(), name)
		if err != nil {
			return nil, err
		}
		current, err := readSpecFile(ctx, j, name)
		if err != nil {
			return nil, err
		}
		gone = append(gone, droppedFrom(reviewed, current)...)
	}
	return gone, nil
}

// droppedFrom counts a line that has gained a note too, since the note may say that it was not done.
func droppedFrom(reviewed, current string) (gone []string) {
	lines, stands := commitments(current), map[string]bool{}
	for _, line := range lines {
		stands[line.key()] = true
	}
	for _, old := range commitments(reviewed) {
		if stands[old.key()] {
			continue
		}
		said := text.Line(old.text, 200)
		if i := slices.IndexFunc(lines, func(line commitment) bool { return strings.Contains(line.words, old.words) }); i >= 0 {
			said = "kept with a note or under another heading: " + text.Line(lines[i].text, 400)
		}
		gone = append(gone, said)
	}
	return gone
}

// commitment is a line of a spec or a task list. A tick, emphasis and letter case are no part of its words.
type commitment struct{ heading, words, text string }

func (c commitment) key() string { return c.heading + "\n" + c.words }

var struckOut = regexp.MustCompile(`(?s)~~.*?~~|<!--.*?-->`)

func commitments(document string) (all []commitment) {
	wordsOf := func(s string) string { return " " + strings.Join(text.Words(s), " ") + " " }
	var heading string
	for _, line := range markdown.Lines(struckOut.ReplaceAllString(document, "")) {
		said := strings.Trim(line.Text, "-*+ \t\r\n")
		if task := checkbox.FindStringSubmatch(line.Text); task != nil {
			said = strings.TrimSpace(task[2])
		}
		if line.Level > 0 {
			heading = wordsOf(line.Title)
		} else if words := wordsOf(said); strings.TrimSpace(words) != "" {
			all = append(all, commitment{heading, words, said})
		}
	}
	return all
}
