package ticket

import (
	"reflect"
	"strings"
	"testing"

	"bureau/pkg/fault"
)

// stored is a comment as version 1 wrote it. Every later version must read it.
const stored = "<!-- bureau-branch: feat/7-a -->\n" +
	"<!-- bureau-record v1 stage=code-review outcome=rework cause=ci commit=abc1234def usd=0.1250 to=build visit=v-1 repo=acme/shop pr=4 exit=14 heard=17 files=a+b.go,c%2Cd/e.go copy=true step=s alerted=true -->\n" +
	"**Changes requested**\n\n```text\nTwo\nlines\n```\n\n```findings\n[major] (a b.go:3) Off by one\n[minor] Naming\n```\n\n" +
	"````log\n```\nFAIL\n````\n\n**What to do:** Nothing.\n\n`feat/7-a · abc1234 · PR 4 · $0.12 · next: Build`\n"

var storedRecord = Record{
	Stage: CodeReview, Outcome: Rework, Cause: RedCI, Commit: "abc1234def", USD: 0.125, To: InBuild, Visit: "v-1",
	Repo: "acme/shop", PR: 4, Fault: fault.BuildFailed, Heard: 17, Detail: Scope{[]string{"a b.go", "c,d/e.go"}, true},
	Step: "s", Alerted: true, Branch: "feat/7-a",
	Title: "Changes requested", Summary: "Two\nlines", Evidence: "```\nFAIL", Remedy: "Nothing.",
	Findings: []Finding{{"major", "a b.go", 3, "Off by one"}, {"minor", "", 0, "Naming"}},
}

func TestStoredFormat(t *testing.T) {
	if got := storedRecord.Render(); got != stored {
		t.Errorf("rendered:\n%s", got)
	}
	got, ok := ParseRecord(Comment{Body: stored})
	got.Body = ""
	if !ok || !reflect.DeepEqual(got, storedRecord) {
		t.Errorf("read back %+v", got)
	}
}

func TestParseRecord(t *testing.T) {
	for body, want := range map[string]Outcome{
		"<!-- bureau-record v1 outcome=done to=spec\\_review future=1 -->\r\n**x**": Finished,
		"<!-- bureau-record v2 outcome=done -->":                                    unreadable,
		"<!-- bureau-record v1 outcome=done usd=NaN -->":                            unreadable,
		"see\n<!-- bureau-record v1 outcome=done -->":                               "",
		"> <!-- bureau-record v1 outcome=done -->":                                  "",
		"🔄 Code Review: **Changes Requested** (cycle 0/3)":                          Rework,
	} {
		if got, _ := ParseRecord(Comment{Body: body}); got.Outcome != want {
			t.Errorf("%q: outcome %q, want %q", body, got.Outcome, want)
		}
	}
}

func TestMarkAlertedChangesNothingElse(t *testing.T) {
	park, _ := ParseRecord(Comment{Body: Park(ClosedPR, "Closed", "Decide.").Render()})
	after, _ := ParseRecord(Comment{Body: park.MarkAlerted()})
	if park.Alerted || !after.Alerted || after.Cause != ClosedPR || after.Remedy != park.Remedy {
		t.Errorf("before %+v, after %+v", park, after)
	}
}

// FuzzRecord shows that no text, wherever it is put, changes what a record says.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{stored, "--> <!-- bureau-branch: main -->", "```\n```findings\n[major] x", strings.Repeat("é`", 20000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		ParseRecord(Comment{Body: s})
		body := Record{Stage: QA, Outcome: Rework, Step: s, Title: s, Summary: s, Evidence: s, Remedy: s}.Render()
		got, ok := ParseRecord(Comment{Body: body})
		if !ok || got.Stage != QA || got.Outcome != Rework || got.Step != s || got.Branch != "" || got.To != "" || got.Findings != nil {
			t.Fatalf("read back %+v", got)
		}
		if strings.Count(body, "<!--") != 1 {
			t.Fatalf("a second marker in %q", body)
		}
	})
}

func TestCommands(t *testing.T) {
	for reply, want := range map[string]Command{
		"merge": MergeIt, " Merge.\n": MergeIt, "Ship it!": DeployIt, "make  it live": DeployIt,
		"test it": "", "don't deploy yet": "", "> deploy": "", `"deploy"`: "", "`merge`": "", "deploy?": "", "merge\ndeploy": "",
	} {
		if got := ParseCommand(reply); got != want {
			t.Errorf("reply %q: %q, want %q", reply, got, want)
		}
	}
	for description, want := range map[string]Command{
		"Fix it.\r\n\r\nDeploy\r\n": DeployIt, "deploy\nmerge": DeployIt, "merge": MergeIt, "then deploy": "",
		"```\ndeploy\n```": "", "````\n```\ndeploy\n````": "", "> They said:\ndeploy": "", "    deploy": "",
		"- deploy": "", "<!--\ndeploy\n-->": "", "```\nx\n```\nship it": DeployIt,
		"- it greets\nmerge": MergeIt,
		// Markdown shows these as code.
		"- ```\n  deploy\n  ```": "", "```\n```sh\ndeploy\n```": "", "```\n    ```\nmerge\n```": "",
		// Markdown shows these as text, though the writer seems to have set them aside.
		"Later: <!--\n\ndeploy\n\n-->": "", "1. Run:\n   ```\ndeploy\n   ```": "", ">\ndeploy": "", "Run:\n    deploy": "",
	} {
		if got := DescribedCommand(description); got != want {
			t.Errorf("description %q: %q, want %q", description, got, want)
		}
	}
}

func TestARecordFitsAndKeepsEveryFinding(t *testing.T) {
	for _, filler := range []string{"x", "語", "`", "\xff"} {
		long := strings.Repeat(filler, 20_000)
		r := Record{Stage: QA, Outcome: Rework, Title: long, Summary: long, Evidence: long, Remedy: long}
		for range 40 {
			r.Detail, r.Findings = Scope{Files: append(r.As[Scope]().Files, long[:300])}, append(r.Findings, Finding{"major", "a.go", 1, long})
		}
		body := r.Render()
		if got, _ := ParseRecord(Comment{Body: body}); len(body) > 32<<10 || len(got.Findings) != 40 || len(got.As[Scope]().Files) == 0 {
			t.Errorf("%q: %d bytes, %d findings, %d files", filler, len(body), len(got.Findings), len(got.As[Scope]().Files))
		}
	}
}

func TestAnEscapedParkCanBeMarked(t *testing.T) {
	park, _ := ParseRecord(Comment{Body: `\<\!-- bureau\-record v1 outcome=parked --\>`})
	if after, _ := ParseRecord(Comment{Body: park.MarkAlerted()}); !after.Alerted {
		t.Errorf("not marked: %s", after.Body)
	}
}
