// Package lessons drafts LESSONS.md from what went wrong on several tickets.
// Spec and review read that file once a person has committed it.
//
// A draft only ever appends, and notes the ids of what it added in a comment.
// So a person may reword or delete a lesson, and it does not come back.
package lessons

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	// File is at the root of the checkout.
	File = "LESSONS.md"
	// Window is how far back a draft looks.
	Window = 30 * 24 * time.Hour

	minTickets  = 3
	phraseWords = 4  // findings that share this many words in a row are alike
	maxLessons  = 20 // in one draft, since the file goes into prompts
	draftedMark = "<!-- bureau-lessons: "
)

// Lesson is something that happened on several tickets.
type Lesson struct {
	Title    string   `json:"title"`
	Tickets  []string `json:"tickets"`
	Examples []string `json:"examples"`
	id       string
}

// occurrence is one finding or park, with each trait that another may share.
type occurrence struct {
	ticket, example string
	traits          []trait
	used            bool
}

type trait struct {
	kind  int
	value string
}

// The kinds of trait, the most telling first.
const (
	park = iota
	phrase
	file
)

var titles = []string{"Tickets parked for the same reason", "Reviews found the same thing", "Reviews found faults in the same file"}

func (t trait) id() string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, t.kind, t.value)))
}

// Find gives the lessons in the tickets' records, apart from those already drafted into the existing file.
func Find(tickets []*ticket.Snapshot, existing string) (lessons []Lesson) {
	shared := map[trait][]*occurrence{}
	for _, s := range tickets {
		for _, o := range occurrences(s) {
			for _, t := range o.traits {
				shared[t] = append(shared[t], o)
			}
		}
	}
	drafted := draftedIDs(existing)
	for t, group := range shared {
		if drafted[t.id()] {
			markUsed(group)
		}
	}
	maps.DeleteFunc(shared, func(_ trait, group []*occurrence) bool { return len(group) < minTickets })
	for _, t := range slices.SortedFunc(maps.Keys(shared), func(a, b trait) int {
		return cmp.Or(a.kind-b.kind, len(shared[b])-len(shared[a]), cmp.Compare(a.value, b.value))
	}) {
		lesson := Lesson{Title: titles[t.kind], id: t.id()}
		for _, o := range shared[t] {
			if !o.used && !slices.Contains(lesson.Tickets, o.ticket) {
				lesson.Tickets = append(lesson.Tickets, o.ticket)
				if len(lesson.Examples) < 3 && !slices.Contains(lesson.Examples, o.example) {
					lesson.Examples = append(lesson.Examples, o.example)
				}
			}
		}
		if len(lesson.Tickets) >= minTickets && len(lessons) < maxLessons {
			slices.Sort(lesson.Tickets)
			lessons = append(lessons, lesson)
			markUsed(shared[t])
		}
	}
	return lessons
}

func markUsed(group []*occurrence) {
	for _, o := range group {
		o.used = true
	}
}

func occurrences(s *ticket.Snapshot) (all []*occurrence) {
	add := func(example string, traits ...trait) {
		all = append(all, &occurrence{ticket: s.Key, example: text.Unmarked(text.Line(text.Redact(example), 300)), traits: traits})
	}
	for _, r := range s.Records {
		if r.Outcome == ticket.Parked {
			reason := fmt.Sprintf("%s: %s", r.Stage, r.Title)
			add(strings.TrimSuffix(reason+": "+r.Summary, ": "), trait{park, strings.Join(words(reason), " ")})
		}
		for _, finding := range r.Findings {
			var traits []trait
			if finding.File != "" {
				traits = append(traits, trait{file, finding.File})
			}
			said := words(finding.Text)
			for n, i := min(phraseWords, len(said)), 0; n > 0 && i+n <= len(said); i++ {
				traits = append(traits, trait{phrase, strings.Join(said[i:i+n], " ")})
			}
			add(finding.String(), traits...)
		}
	}
	return all
}

// words leaves out numbers, which differ between occurrences of one thing.
func words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) })
}

func draftedIDs(existing string) map[string]bool {
	ids := map[string]bool{}
	for line := range strings.Lines(existing) {
		if list, ok := strings.CutPrefix(strings.Trim(line, "\ufeff \t"), draftedMark); ok {
			for id := range strings.FieldsSeq(list) {
				ids[id] = true
			}
		}
	}
	return ids
}

// Draft is the text to append to the existing file. Others' words are fenced.
func Draft(lessons []Lesson, existing string) string {
	if len(lessons) == 0 {
		return ""
	}
	draft, ids := "", ""
	if existing == "" {
		draft = "# Lessons\n"
	} else if !strings.HasSuffix(existing, "\n") {
		draft = "\n"
	}
	for _, l := range lessons {
		draft += fmt.Sprintf("\n## %s\n\nOn %d tickets, such as %s:\n\n%s\n",
			l.Title, len(l.Tickets), strings.Join(l.Tickets[:minTickets], ", "), text.Fence("text", strings.Join(l.Examples, "\n")))
		ids += l.id + " "
	}
	return draft + "\n" + draftedMark + ids + "-->\n"
}
