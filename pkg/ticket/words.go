package ticket

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"bureau/pkg/markdown"
)

// An approval covers the ticket as the reviewer read it. This file tells what
// people have changed or said since.

// Wording is a digest of what the ticket asks for. Ticking a box, adding a
// command or Linear's own rewriting of Markdown leaves it as it is. A sub-issue's includes its parent's.
func (s *Snapshot) Wording() string {
	if s.Parent != nil {
		return digest(s.ownWording(), s.Parent.ownWording())
	}
	return s.ownWording()
}

func (s *Snapshot) ownWording() string {
	words := []string{s.Title}
	for _, line := range markdown.Lines(s.Description) {
		switch {
		case line.InCode() && !line.Closes: // stored digests have a closing fence as a word
			words = append(words, strings.TrimRight(line.Text, " \t\r\n"))
		case ParseCommand(line.Text) == "":
			words = append(words, strings.Fields(unformatted(line.Text))...)
		}
	}
	return digest(words...)
}

var (
	bulletAndBox = regexp.MustCompile(`^\s*[-*+]\s+(\\?\[[ xX]\\?\])?`)
	spanOrEscape = regexp.MustCompile("(`[^`]*`)|\\\\([[:punct:]])")
)

// unformatted drops a line's bullet, its checkbox, and the escapes outside its code spans.
func unformatted(line string) string {
	return spanOrEscape.ReplaceAllString(bulletAndBox.ReplaceAllString(line, ""), "$1$2")
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// Reworded reports whether the title or the description has changed since the approval.
// An approval that names no wording is of version 1, which could not tell.
func (s *Snapshot) Reworded() bool {
	approved := s.Approval().As[Review]().Wording
	return approved != "" && approved != s.Wording()
}

// Remarks is the comments that an agent is shown. A command is for code to read,
// and a follow-up or a question, which is also a comment in its thread, has its own record.
func (h *History) Remarks() []Comment {
	remarks := slices.DeleteFunc(slices.Clone(h.Feedback), func(c Comment) bool { return ParseCommand(c.Body) != "" })
	for _, note := range h.Records.Where(Is(Noted)) {
		words := lettersOf(note.Summary)
		for i, c := range slices.Backward(remarks) {
			if isItsSource := words != "" && !c.At.After(note.At) && lettersOf(c.Body) == words; isItsSource {
				remarks = slices.Delete(remarks, i, i+1)
				break
			}
		}
	}
	return h.withInherited(remarks)
}

// lettersOf is the same for a text and for its copy in a record, where Markdown may differ.
func lettersOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }), "")
}

// Cursor says which of a ticket's remarks a run was shown: all up to a time, as
// they read then. Its text is that time in Unix milliseconds, and their digest.
type Cursor string

// Cursor is the cursor for a run that is shown all the remarks.
func (h *History) Cursor() Cursor { return cursorOver(h.Remarks()) }

func cursorOver(remarks []Comment) Cursor {
	var newest int64
	var bodies []string
	for _, c := range remarks {
		newest, bodies = max(newest, c.At.UnixMilli()), append(bodies, c.Body)
	}
	return Cursor(fmt.Sprintf("%d-%s", newest, digest(bodies...)))
}

// UnreadRemarks is what people have written since the last review or screening.
// If an earlier remark was edited or deleted, that is all of them.
func (h *History) UnreadRemarks() []Comment {
	cursor, through := h.lastReading()
	remarks := h.Remarks()
	read := len(remarks)
	if i := slices.IndexFunc(remarks, func(c Comment) bool { return c.At.UnixMilli() > through }); i >= 0 {
		read = i
	}
	if cursor != "" && cursor != cursorOver(remarks[:read]) {
		return remarks
	}
	return remarks[read:]
}

// lastReading is the cursor of the last review or screening, and the time in Unix milliseconds up to which that has read.
func (h *History) lastReading() (cursor Cursor, through int64) {
	reader := h.Round.Last(func(r Record) bool { return By(CodeReview, Finished)(r) || r.screened().Read != "" })
	if !reader.Exists() { // code review is off
		reader = h.LastFinished(Build)
	}
	cursor, through = cmp.Or(reader.As[Review]().Read, reader.screened().Read), reader.At.UnixMilli()
	_, _ = fmt.Sscanf(string(cursor), "%d-", &through) // with no cursor, the record's own time stands
	return cursor, through
}

// screened is what the record has dealt with. A request for a change that a cap
// turned into a park reached no builder, so it is read again after the resume.
func (r Record) screened() Screening {
	if r.Outcome == Parked && r.Cause == Remarks {
		return Screening{}
	}
	return r.As[Screening]()
}

// TaskID names a task in a record. The start of its text is enough, and is all that version 1 kept.
func TaskID(task string) string {
	letters := []rune(lettersOf(task))
	return digest(string(letters[:min(len(letters), 48)]))[:8]
}

// HoldIsDue reports whether comments that asked for a change also asked to wait, and the ticket has yet to park for that.
func (h *History) HoldIsDue() bool {
	held := func(r Record) bool { return r.Outcome == Parked && r.Cause == OnHold }
	return h.Round.After(held).Last(func(r Record) bool { return r.As[Screening]().Holds }).Exists()
}
