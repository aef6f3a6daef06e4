// Package alert calls a person through Telegram and Slack, and reads their replies in Telegram.
//
// An alert counts as sent only once a channel has accepted it, and Flush retries
// a channel that has not. There are three ways to raise one,
// which differ in who remembers to try again:
//
//   - Send is for a failure. Flush retries it on later ticks.
//   - Deliver is for a park. The caller retries, driven by the Linear record.
//   - Once is for an outage or a notice. Flush retries it, and it then stays
//     quiet until Clear.
//
// None repeats within an hour, but a new question always goes out.
// The throttle is a file whose lock is held while
// sending, so two processes never both send. Without a channel,
// nothing is sent or written.
package alert

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Alert is what happened and what to do about it.
type Alert struct {
	Ticket, Title, Stage string
	Fault                fault.Kind
	Reason, Remedy       string
	Links                []string

	// Unthrottled lets Deliver send it within the hour. It is for what a person has not been asked before.
	Unthrottled bool
}

const (
	banner   = "🚨 Bureau pipeline alert"
	maxUnits = 4000 // Telegram takes 4,096, counted in UTF-16
	maxLinks = 4
)

// render gives plain text, since Telegram refuses a message with one stray markup character.
// Each header field is one labelled line, so no value can pose as another.
func (a Alert) render(repo string) string {
	head := banner + field("Repo: ", repo, 150) + field("Issue: ", a.Ticket, 40) +
		field("Title: ", a.Title, 200) + field("Stage: ", a.Stage, 40)
	if a.Fault != fault.None {
		head += fmt.Sprintf("\nExit: %d (%s)", exit.For(a.Fault), exit.For(a.Fault).Class())
	}
	foot := "\n"
	for _, link := range a.Links[:min(len(a.Links), maxLinks)] {
		foot += field("", link, 300)
	}
	foot += field("Next: ", a.Remedy, 800)
	head += "\n\n"
	return clip(head+clip(clean(a.Reason), maxUnits-units(head+foot))+foot, maxUnits)
}

// About reads the repository and the ticket back from an alert's header. Both
// are empty for any other text.
func About(alertText string) (repo, ticket string) {
	header, _, _ := strings.Cut(alertText, "\n\n")
	lines := strings.Split(header, "\n")
	if lines[0] != banner {
		return "", ""
	}
	for _, line := range lines {
		switch label, value, _ := strings.Cut(line, ": "); label {
		case "Repo":
			repo = value
		case "Issue":
			ticket = value
		}
	}
	return repo, ticket
}

func field(label, value string, limit int) string {
	if value = text.Line(clean(value), limit); value == "" {
		return ""
	}
	return "\n" + label + value
}

// clean redacts. It must come before any cut, which could leave half a secret unrecognised.
func clean(s string) string { return strings.TrimSpace(text.Redact(text.Plain(s))) }

func units(s string) int { return len(utf16.Encode([]rune(s))) }

// clip shortens s to limit UTF-16 units.
func clip(s string, limit int) string {
	used, fits := 0, 0
	for i, r := range s {
		if used < limit {
			fits = i
		}
		if used += utf16.RuneLen(r); used > limit {
			return s[:fits] + "…"
		}
	}
	return s
}
