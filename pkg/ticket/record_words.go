package ticket

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
)

// This file has the part of a record that people read: a title, the summary as
// a quotation, and sections that each open with a label in bold. Only bureau's
// own words begin a line outside a fence, so no other text can fake a section.

// What a record keeps of its summary and its evidence, in bytes.
const MaxSummary, MaxEvidence = 9000, 6000

// MaxNote is how many characters a person's note may have.
const MaxNote = 9000

// noteRoom is the bytes that a comment has for a note, beside its title and its machine part.
const noteRoom = maxComment - 2000

// NoteFits reports whether a record keeps the note whole. MaxNote characters of prose do
// fit, but not that many emoji, which take four bytes each.
func NoteFits(note string) bool { return len(markdown.Quote(trimmed(note))) <= noteRoom }

func (r Record) summaryLimit() int {
	asksToChangePlan := r.Outcome == Rework && r.Cause == PlanApproval // it repeats the person's words
	if r.Outcome == Noted || asksToChangePlan {
		return noteRoom
	}
	return MaxSummary
}

const (
	titleOpening  = "### "
	findingsLabel = "Findings"
	evidenceLabel = "Output"
	proofLabel    = "Proof"
	remedyLabel   = "What to do"
)

func labelled(label string) string { return "**" + label + ":**" }

// phrase is one line of someone's words, safe to post.
func phrase(s string, limit int) string { return markdown.Phrase(text.Line(text.Redact(s), limit)) }

// words gives the blocks for people. The summary and the evidence get their limits divided by share.
func (r Record) words(findings string, lists []list, share int) []string {
	blocks := []string{strings.TrimSpace(titleOpening + phrase(r.Title, 300))}
	if summary := trimmed(r.Summary); summary != "" {
		blocks = append(blocks, markdown.Quote(text.Head(summary, r.summaryLimit()/share)))
	}
	if findings != "" {
		blocks = append(blocks, labelled(findingsLabel), findings)
	}
	if evidence := trimmed(r.Evidence); evidence != "" {
		blocks = append(blocks, labelled(evidenceLabel), text.Fence("", text.Tail(evidence, MaxEvidence/share)))
	}
	if r.Proof.Exists() {
		blocks = append(blocks, labelled(proofLabel)+" "+r.Proof.Headline())
	}
	blocks = append(blocks, r.Proposal.words(share)...)
	for _, l := range lists {
		if len(l.items) > 0 {
			blocks = append(blocks, l.String())
		}
	}
	if r.Remedy != "" {
		blocks = append(blocks, labelled(remedyLabel)+" "+phrase(r.Remedy, 1000))
	}
	return blocks
}

// trimmed is a block of text without secrets, or blank lines around it. Redacting
// comes before any cut, which could leave half a secret unrecognised.
func trimmed(s string) string {
	return strings.TrimLeft(strings.TrimRight(text.Redact(text.Plain(s)), " \t\n"), "\n")
}

// findingsList shortens the longest findings before it leaves any out, and then leaves out the minor ones first.
func findingsList(findings []Finding) string {
	const limit = MaxSummary
	var lines []string
	for each := 1500; each >= 20; each = each * 2 / 3 {
		lines = lines[:0]
		for _, finding := range findings {
			lines = append(lines, finding.listItem(each))
		}
		if list := strings.Join(lines, "\n"); len(list) <= limit {
			return list
		}
	}
	var minor []string
	blocking := lines[:0:0]
	for i, finding := range findings {
		if finding.Blocks() {
			blocking = append(blocking, lines[i])
		} else {
			minor = append(minor, lines[i])
		}
	}
	lines = append(blocking, minor...)
	kept := 0
	for size := 0; size+len(lines[kept]) < limit; kept++ {
		size += len(lines[kept]) + 1
	}
	return fmt.Sprintf("%s\n\n%d more did not fit.", strings.Join(lines[:kept], "\n"), len(lines)-kept)
}

var (
	severityWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]{1,20}$`) })
	findingItem  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("^ *[-*+] +(?:\\*\\*|__)([a-z]+)(?:\\*\\*|__)(?: in `([^`]+)`(?:\\\\?, line (\\d+))?)?\\\\?:")
	})
)

func (f Finding) listItem(limit int) string {
	item := "- **" + cmp.Or(severityWord().FindString(f.Severity), "major") + "**" // any but minor blocks
	if file := text.Line(text.Redact(f.File), 200); file != "" {
		item += " in " + literal(file)
		if f.Line > 0 {
			item += ", line " + strconv.Itoa(f.Line)
		}
	}
	return item + ": " + phrase(f.Text, limit)
}

func parseFindings(lines []string) (findings []Finding) {
	for _, line := range lines {
		if m := findingItem().FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[3])
			findings = append(findings, Finding{m[1], parseLiteral(m[2]), number, readPhrase(line[len(m[0]):])})
		}
	}
	return findings
}

func readPhrase(s string) string { return strings.TrimSpace(markdown.Unphrase(s)) }

// readWords fills the title, summary, findings, evidence and remedy, and gives the lists by label.
func (r *Record) readWords(words string) (lists map[string][]string) {
	_, words = cutBranchMarker(words)
	title, rest, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(words, "\r", "")), "\n")
	if strings.HasPrefix(title, ">") { // Linear dropped an empty title
		title, rest = "", title+"\n"+rest
	}
	r.Title = readPhrase(strings.TrimLeft(title, "#"))
	for _, s := range sections(rest) {
		switch s.label {
		case "":
			r.Summary = strings.TrimRight(markdown.Unquote(strings.TrimSpace(strings.Join(s.lines, "\n"))), " \t\n")
		case findingsLabel:
			r.Findings = parseFindings(s.lines)
		case evidenceLabel:
			r.Evidence = strings.Join(s.code, "\n")
		case proofLabel: // the machine part has it
		case proposedTitleLabel:
			r.Proposal.Title = readPhrase(strings.Join(s.lines, " "))
		case descriptionLabel:
			r.Proposal.Description = strings.Join(s.code, "\n")
		case repliesLabel:
			r.Proposal.Replies = parseReplies(s.code)
		case remedyLabel:
			r.Remedy = readPhrase(strings.Join(s.lines, " "))
		default:
			if lists == nil {
				lists = map[string][]string{}
			}
			lists[s.label] = parseList(strings.Join(s.lines, " "))
		}
	}
	return lists
}

// section is what follows a label. The first, which is the summary, has none.
type section struct {
	label       string
	lines, code []string // outside fences, and inside
}

var labelLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\*\*|__)([A-Z][\w ]*)\\?:(?:\*\*|__)`) })

// sections goes by lines and not through goldmark, since every record of a board is read at each tick.
func sections(words string) []section {
	all, fence := []section{{}}, ""
	for line := range strings.SplitSeq(words, "\n") {
		current := &all[len(all)-1]
		switch {
		case fence != "" && strings.TrimRight(line, " \t") == fence:
			fence = ""
		case fence != "":
			current.code = append(current.code, line)
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			fence = strings.TrimSuffix(line, strings.TrimLeft(line, line[:1]))
		default:
			if m := labelLine().FindStringSubmatch(line); m != nil {
				all = append(all, section{label: m[1], lines: []string{line[len(m[0]):]}})
			} else {
				current.lines = append(current.lines, line)
			}
		}
	}
	return all
}
