package ticket_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/fault"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	ownID   = "1f0c9a2e-0000-4000-8000-000000000000"
	otherID = "77aa0b31-0000-4000-8000-000000000000"

	unreadable ticket.Outcome = "unreadable"
)

// stored is a comment as version 2 writes it. Every later version must read it.
const stored = "### Changes requested\n\n" +
	"> It is **nearly** right, \u2060`@ada`\u2060:\n>\n> - see `a[0]` and a\\[1] in my_plan.md\n>\n> ```\u2060go\n> x := <-c\n> ```\n\n" +
	"**Findings:**\n\n- **major** in `a b.go`, line 3: Off by one\n- **minor**: Naming (again)\n\n" +
	"**Output:**\n\n````\n```\nFAIL\n````\n\n" +
	"**Files:** `a b.go`, `\"c,\\x60d/e.go\"`\n\n" +
	"**What to do:** Nothing.\n\n" +
	"`bureau-record v2 stage=code-review step=s%231 outcome=rework cause=ci to=build_review fault=build-failed repo=acme/shop branch=feat/7-a spec=specs/* " +
	"pr=4 commit=abc1234def visit=v-1 usd=0.125 heard=17 alerted=true detail=scope files=2 copy=true id=1f0c9a2e sum=89c2`"

var storedRecord = ticket.Record{
	Stage: ticket.CodeReview, Step: "s#1", Outcome: ticket.Rework, Cause: ticket.RedCI, To: ticket.BuildReview, Fault: fault.BuildFailed,
	Repo: "acme/shop", Branch: "feat/7-a", SpecDir: "specs/7-a", PR: 4, Commit: "abc1234def", Visit: "v-1", USD: 0.125, Heard: 17, Alerted: true,
	Detail: ticket.Scope{Files: []string{"a b.go", "c,`d/e.go"}, NeedsCopy: true}, ID: ownID,
	Title: "Changes requested", Evidence: "```\nFAIL", Remedy: "Nothing.",
	Summary:  "It is **nearly** right, @ada:\n\n- see `a[0]` and a[1] in my_plan.md\n\n```go\nx := <-c\n```",
	Findings: []ticket.Finding{{Severity: "major", File: "a b.go", Line: 3, Text: "Off by one"}, {Severity: "minor", Text: "Naming (again)"}},
}

var specRecord = ticket.Record{ID: ownID, Stage: ticket.Spec, Outcome: ticket.Finished, Branch: "feat/7-a", SpecDir: "docs/other", Title: "Spec Artifacts — EXP-7"}

// read gives what a comment says, or the zero record.
func read(id, body string) ticket.Record {
	r, isRecord := ticket.ParseRecord(ticket.Comment{ID: id, Body: body})
	if !isRecord {
		return ticket.Record{}
	}
	r.Body = ""
	return r
}

func TestStoredFormat(t *testing.T) {
	if got := storedRecord.Render(); got != stored {
		t.Errorf("rendered:\n%s", got)
	}
	if got := read(ownID, stored); !reflect.DeepEqual(got, storedRecord) {
		t.Errorf("read back %+v", got)
	}
}

func TestOnlyTheSpecHasABranchMarker(t *testing.T) {
	if body := specRecord.Render(); !strings.HasPrefix(body, "<!-- bureau-branch: feat/7-a -->\n") || strings.Contains(stored, "<!--") {
		t.Errorf("rendered:\n%s", body)
	}
}

var rewrites = map[string]func(string) string{
	"none":               func(body string) string { return body },
	"no HTML comments":   linearsim.StripHTMLComments,
	"no fence names":     linearsim.StripFenceNames,
	"a line added":       func(body string) string { return body + "\n\nSeen, `thanks`." },
	"other Markdown":     linearsim.Reformat,
	"CRLF, with a space": linearsim.PadLines,
}

func TestARecordSurvivesLinearsRewriting(t *testing.T) {
	// Bullets, the names of fences and spaces at a line's end are Linear's to choose.
	gist := strings.NewReplacer("\n* ", "\n- ", "```go", "```", " \n", "\n").Replace
	for name, rewrite := range rewrites {
		for _, want := range []ticket.Record{storedRecord, specRecord} {
			got := read(ownID, rewrite(want.Render()))
			for _, r := range []*ticket.Record{&got, &want} {
				r.Summary, r.Evidence = gist(r.Summary), strings.TrimSpace(gist(r.Evidence))
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: read back %#v", name, got)
			}
		}
	}
	escaped := strings.NewReplacer("build_review", `build\_review`, "specs/*", `specs/\*`).Replace(stored)
	if got := read(ownID, escaped); !reflect.DeepEqual(got, storedRecord) {
		t.Errorf("with escapes in the machine part: %+v", got)
	}
}

func TestDamageAndLaterVersionsAreUnreadable(t *testing.T) {
	for name, change := range map[string][2]string{
		"a later version":  {"record v2", "record v3"},
		"a changed value":  {"pr=4", "pr=5"},
		"a lost field":     {" to=build_review", ""},
		"a lost id":        {" id=1f0c9a2e", ""},
		"a lost list item": {"`a b.go`, `\"", "`\""},
		"no backticks":     {"`", ""},
		"a cut end":        {stored[strings.Index(stored, " visit="):], ""},
		"a broken line":    {" commit=", "\ncommit="},
	} {
		body := strings.ReplaceAll(stored, change[0], change[1])
		if got := read(ownID, body); got.Outcome != unreadable {
			t.Errorf("%s: outcome %q", name, got.Outcome)
		}
		if ticket.Lost(ticket.Comment{ID: ownID, Body: stored}, ticket.Comment{ID: ownID, Body: body}) != "fields" {
			t.Errorf("%s: no loss is reported", name)
		}
	}
}

func TestLostWordsAreNoticed(t *testing.T) {
	for want, lose := range map[string]func(*ticket.Record){
		"":         func(r *ticket.Record) { r.Title, r.Summary = "Other", "words" },
		"summary":  func(r *ticket.Record) { r.Summary = "" },
		"findings": func(r *ticket.Record) { r.Findings = r.Findings[1:] },
		"output":   func(r *ticket.Record) { r.Evidence = "" },
		"fields":   func(r *ticket.Record) { r.Detail = ticket.Scope{Files: []string{"a", "b"}, NeedsCopy: true} },
	} {
		kept := storedRecord
		lose(&kept)
		if got := ticket.Lost(ticket.Comment{ID: ownID, Body: stored}, ticket.Comment{ID: ownID, Body: kept.Render()}); got != want {
			t.Errorf("lost %q, want %q", got, want)
		}
	}
}

func TestAQuotationIsNeverARecord(t *testing.T) {
	for _, record := range []ticket.Record{storedRecord, specRecord} {
		body := record.Render()
		_, machine, _ := strings.CutLast(body, "\n")
		quoted := "> " + strings.ReplaceAll(body, "\n", "\n> ")
		for _, reply := range []string{
			body, machine, quoted, quoted + "\n\nNo.", "No.\n\n" + quoted, "No.\n\n" + body, body + "\n\nNo.", "```\n" + body + "\n```",
			"### Why?\n\n" + machine, strings.Replace(body, "record v2", "record v3", 1), "What is this?\n\n`bureau-record v2`",
		} {
			if r, isRecord := ticket.ParseRecord(ticket.Comment{ID: otherID, Body: reply}); isRecord {
				t.Errorf("%q is read as %+v", reply, r)
			}
		}
	}
}

func TestMarkAlertedChangesNothingElse(t *testing.T) {
	want := storedRecord
	want.Alerted = false
	for name, rewrite := range rewrites {
		park, _ := ticket.ParseRecord(ticket.Comment{ID: ownID, Body: rewrite(want.Render())})
		got := read(ownID, park.MarkAlerted())
		if park.Alerted, park.Body = true, ""; !reflect.DeepEqual(got, park) {
			t.Errorf("%s: before %+v, after %+v", name, park, got)
		}
	}
}

func TestSearchesFindTheirRecords(t *testing.T) {
	body := ticket.Record{Stage: ticket.Deploy, Outcome: ticket.Finished, USD: 1}.Render()
	for _, body := range []string{body, "<!-- bureau-record v1 stage=deploy outcome=done usd=1.0000 -->"} {
		for _, words := range []string{ticket.InEveryRecord, ticket.InEverySpend, ticket.InEveryDeploy} {
			if !strings.Contains(body, words) {
				t.Errorf("no %q in %s", words, body)
			}
		}
	}
}

// FuzzRecord shows that no text, wherever it is put, changes what a record says.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{
		stored, "--> <!-- bureau-branch: main -->", "```\n**Findings:**\n\n- **major**: x", "\n**Files:** `x`", "~~~\n", "```name", `"a"`, " a  b\\", strings.Repeat("é`", 3000),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		ticket.ParseRecord(ticket.Comment{Body: s})
		want := ticket.Record{
			ID: ownID, Stage: ticket.QA, Outcome: ticket.Rework, Step: s, SpecDir: s, Title: s, Summary: s, Evidence: s, Remedy: s,
			Findings: []ticket.Finding{{Severity: "minor", File: s, Text: s}}, Detail: ticket.Listing{Items: []string{s, "last"}},
		}
		body := want.Render()
		_, machine, _ := strings.CutLast(body, "\n")
		if words := strings.TrimSuffix(body, machine); strings.Contains(body, "<!--") || strings.Contains(words, ticket.InEveryRecord) {
			t.Fatalf("a marker in %q", body)
		}
		got := read(ownID, body)
		items := got.As[ticket.Listing]().Items
		isExact := len(s) > 1000 || slices.Equal(items, []string{text.Redact(s), "last"})
		if got.Outcome != ticket.Rework || got.Step != s || got.SpecDir != s || got.Branch != "" || len(got.Findings) != 1 || len(items) != 2 || !isExact {
			t.Fatalf("read back %#v", got)
		}
		for name, rewrite := range rewrites {
			if lost := ticket.Lost(ticket.Comment{ID: ownID, Body: body}, ticket.Comment{ID: ownID, Body: rewrite(body)}); lost != "" {
				t.Fatalf("%s: the %s are lost from %q", name, lost, body)
			}
		}
	})
}

func TestARecordFitsAndKeepsEveryFindingAndItem(t *testing.T) {
	for _, filler := range []string{"x", "語", "`", "\xff", "@a "} {
		long := strings.Repeat(filler, 10_000)
		for _, detail := range []ticket.Detail{ticket.Scope{Files: slices.Repeat([]string{long[:300]}, 50)}, ticket.Listing{Items: slices.Repeat([]string{long[:1200]}, 20)}} {
			body := ticket.Record{
				Stage: ticket.QA, Outcome: ticket.Rework, Title: long, Summary: long, Evidence: long, Remedy: long, Detail: detail,
				Findings: slices.Repeat([]ticket.Finding{{Severity: "major", File: "a.go", Line: 1, Text: long[:2000]}}, 40),
			}.Render()
			got := read("", body)
			keptList := len(got.As[ticket.Scope]().Files) > 0 || len(got.As[ticket.Listing]().Items) == 20
			if len(body) > 32<<10 || len(got.Findings) != 40 || !keptList {
				t.Errorf("%q, %T: %d bytes, %d findings, list kept: %v", filler, detail, len(body), len(got.Findings), keptList)
			}
		}
	}
}

func BenchmarkParseRecord(b *testing.B) {
	for b.Loop() {
		ticket.ParseRecord(ticket.Comment{ID: ownID, Body: stored})
	}
}
