package ticket

import (
	"html"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"bureau/pkg/text"
)

// This file turns a record into a comment and back. A comment is words for
// people (record_words.go), and then one code span with every field that a
// decision reads: the machine part (record_machine.go). Linear rewrites
// Markdown, but leaves code as it is.

// Words that the records of every version hold, for a search of Linear's
// comments. Other comments may hold them too, so parse what is found.
const (
	InEveryRecord = "bureau-record"
	InEverySpend  = " usd="
	InEveryHolds  = " holds="
	InEveryDeploy = " stage=" + string(Deploy)
)

// InRecordsOf is in every record that names the branch.
func InRecordsOf(branch string) string { return " branch=" + escape(branch) + " " }

const (
	maxComment     = 30_000 // bytes, with room for Linear's escapes below its 32 KiB
	smallestShare  = 16     // the words get at least this fraction of their limits
	machineOpening = "`" + InEveryRecord + " v"
)

// Render writes the record's comment. With an ID, only the comment that has that id is a record.
func (r Record) Render() string {
	fields, lists := r.encode()
	findings, machine := findingsList(r.Findings), machinePart(fields)
	// Escapes and fences can make text longer than its limit.
	for share := 1; ; share *= 2 {
		blocks := slices.Concat(r.branchMarker(), r.words(findings, lists, share), []string{machine})
		if body := strings.Join(blocks, "\n\n"); len(body) <= maxComment || share == smallestShare {
			return body
		}
	}
}

// branchMarker is the line by which bash Bureau finds the branch. bureau itself reads the machine part.
func (r Record) branchMarker() []string {
	fitsInMarker := text.IsBranchName(r.Branch) && !strings.Contains(r.Branch, ">")
	if !By(Spec, Finished)(r) || !fitsInMarker {
		return nil
	}
	return []string{branchMark + r.Branch + " -->"}
}

// ParseRecord reads a comment of any version, or one by bash Bureau. It does
// not check the author: see Rules.Trusts.
//
// With a personal key, bureau and a person are one author. So a record names
// its own comment, and no quotation or copy of it is a record.
func ParseRecord(c Comment) (Record, bool) {
	if r, ok := parseV1(c); ok {
		return r, true
	}
	ours, _ := cutAddition(c)
	words, machine := cutMachinePart(ours)
	fields, intact := parseMachinePart(machine)
	if !isOriginal(c, words, fields) {
		if strings.Contains(c.Body, "\n"+machineOpening) {
			return Record{}, false // a copy, whose branch marker is not the person's own
		}
		return parseBash(c)
	}
	r := Record{ID: c.ID, At: c.At, Body: c.Body}
	lists := r.readWords(words)
	if !intact || !r.decode(fields, lists) {
		return unreadableRecord(c), true
	}
	return r, true
}

// cutAddition splits off what someone has typed after the machine part that names this comment.
func cutAddition(c Comment) (ours, added string) {
	before, after, found := strings.CutLast(c.Body, " "+idKey+"="+shortID(c.ID)+" ")
	_, added, closed := strings.Cut(after, "`")
	_, line, _ := strings.CutLast(before, "\n")
	if !found || !closed || !strings.HasPrefix(line, machineOpening) {
		return c.Body, ""
	}
	return strings.TrimSuffix(c.Body, added), added
}

// cutMachinePart splits a comment before its last line, if that opens as a machine part does.
func cutMachinePart(body string) (words, machine string) {
	body = strings.TrimRightFunc(body, unicode.IsSpace)
	words, last, _ := strings.CutLast(body, "\n")
	if !strings.HasPrefix(last, machineOpening) {
		return body, ""
	}
	return words, last
}

// isOriginal reports whether bureau wrote the comment as a record, whatever has become of it since.
func isOriginal(c Comment, words string, fields fields) bool {
	_, namesComment := fields.lookUp(idKey)
	namesThis := c.ID != "" && strings.Contains(c.Body, InEveryRecord) && strings.Contains(c.Body, " "+idKey+"="+shortID(c.ID))
	switch {
	case namesThis:
		return true
	case fields == nil, namesComment && c.ID != "":
		return false
	}
	// A record in a claim has no comment to name, so only its shape tells it from a quotation.
	_, words = cutBranchMarker(words)
	return strings.HasPrefix(strings.TrimSpace(words), strings.TrimSpace(titleOpening))
}

// unreadable stands for a record that is damaged or of a later version, which must not be guessed at.
const unreadable Outcome = "unreadable"

func unreadableRecord(c Comment) Record { return Record{ID: c.ID, At: c.At, Outcome: unreadable} }

// MarkAlerted is the record's comment with the note that its alert was delivered.
func (r Record) MarkAlerted() string {
	if _, isV1 := parseV1(Comment{Body: r.Body}); isV1 {
		return markAlertedV1(r.Body)
	}
	ours, added := cutAddition(Comment{ID: r.ID, Body: r.Body})
	words, machine := cutMachinePart(ours)
	fields, intact := parseMachinePart(machine)
	if !intact { // it has not been read back, or is bash Bureau's
		r.Alerted = true
		return r.Render()
	}
	alerted, _ := Record{Alerted: true}.encode()
	return words + "\n" + machinePart(append(fields, alerted...)) + added
}

// IsRecord reports whether a comment is a record that this version can read.
func IsRecord(c Comment) bool {
	r, _ := ParseRecord(c)
	return r.Exists() && r.Outcome != unreadable
}

// Lost names what decisions depend on and the stored comment no longer says as
// the sent one did. It is empty if nothing is lost. The wording may differ.
func Lost(sent, stored Comment) string {
	want, _ := ParseRecord(sent)
	got, _ := ParseRecord(stored)
	sameWeight := func(a, b Finding) bool { return a.Severity == b.Severity }
	switch {
	case !reflect.DeepEqual(got.decisive(), want.decisive()):
		return "fields"
	case hasWords(want.Summary) && !hasWords(got.Summary):
		return "summary"
	case !slices.EqualFunc(want.Findings, got.Findings, sameWeight):
		return "findings"
	case hasWords(want.Evidence) && !hasWords(got.Evidence):
		return "output"
	}
	return ""
}

// hasWords is false for text that Linear may rightly show as nothing: bare punctuation, or a fence's name.
func hasWords(s string) bool {
	for line := range strings.Lines(s) {
		line, _, _ = strings.Cut(html.UnescapeString(line), "```")
		line, _, _ = strings.Cut(line, "~~~")
		if strings.ContainsFunc(line, unicode.IsLetter) {
			return true
		}
	}
	return false
}

// decisive is the record without its words and its comment.
func (r Record) decisive() Record {
	r.Title, r.Summary, r.Findings, r.Evidence, r.Remedy = "", "", nil, "", ""
	r.Proposal = Proposal{}
	r.ID, r.At, r.Body = "", time.Time{}, ""
	return r
}
