package flight

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

func example(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func parse(t *testing.T, source string) *Flight {
	t.Helper()
	f, err := Parse("f.md", []byte(source), Builtin())
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestExamples(t *testing.T) {
	equal(t, parse(t, example(t, "shop.md")), &Flight{
		Name: "f", Title: "Shop tickets", Instructions: "Keep the change small, and name the test that proves it.",
		Trigger: &Trigger{Team: "EXP"}, Priority: 10, Workspace: "shop", Persona: "programmer", Out: "pr", Route: "full", MaxPerDay: 10,
	})
	source := example(t, "think.md")
	f := parse(t, source)
	equal(t, f.Steps[1], Step{Name: "change", Prompt: "Make the change that the outline describes.", Persona: "programmer",
		Out: "pr", Needs: []string{"outline"}, Gates: []string{"ci"}, Line: 18})
	equal(t, []bool{f.Steps[0].Responds(), f.Responds()}, []bool{true, false})
	equal(t, f.Ready(nil), f.Steps[:1])
	equal(t, f.Ready(map[string]bool{"outline": true}), f.Steps[1:])
	equal(t, f.Ready(map[string]bool{"outline": true, "change": true}), nil)

	typed := strings.NewReplacer("\n", " \r\n", "priority", "Priority", "## outline", "##  Outline", "gate: ci", "Gate:CI", "architect", "Architect")
	equal(t, parse(t, "\ufeff"+typed.Replace(source)), f)
}

func TestPromptsKeepCodeAndQuotations(t *testing.T) {
	const prompt = "Write:\n````md\n```\n## not a step\n> needs: nothing\n````\n> Note: be brief\n    ## indented"
	f := parse(t, "---\nmodel: opus\n---\n## a\n> each: files\n"+prompt+"\n## b\nGo on.\n\n> continues: A")
	equal(t, []string{f.Steps[0].Prompt, f.Steps[0].Each, f.Steps[1].Continues, f.Steps[1].Model}, []string{prompt, "files", "a", "opus"})
}

func TestStepsAfterTagsAndLists(t *testing.T) {
	const prompt = "- ```\n  ## not a step\n  > out: response\n  ```\n<example>\nx\n</example>"
	f := parse(t, "# Title #\n## a ###\n>\n> model: opus\n"+prompt+"\n## b\n- Go on.\n  ## c\nEnd.\n---")
	equal(t, []string{f.Title, f.Steps[0].Name, f.Steps[0].Prompt, f.Steps[0].Out, f.Steps[2].Prompt}, []string{"Title", "a", prompt, "pr", "End.\n---"})
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"---\n\nprority: 1\n---":                            `3: unknown key "prority"; did you mean "priority"`,
		"---\npriority: high\n---":                          "2: expected a whole number",
		"---\nout: pr\nOUT: pr\n---":                        "3: out is given twice",
		"---\npersona: testr\n---":                          `2: unknown persona "testr"; did you mean "tester"`,
		"---\nroute: fast\n---":                             `2: unknown route "fast"`,
		"---\ndaemon: true\n---":                            "2: daemon is not supported",
		"---\non:\n  linear_delegation:\n    label: a\n---": `4: unknown key "label"`,
		"---\nout: pr\nmodel: a: b\n---":                    "3: the front matter is not valid YAML",
		"---\nout: pr":                                      "1: the front matter does not end",
		"## a\n> need: b\nx":                                `2: unknown key "need"`,
		"## a\n> needs: b\nx":                               `1: unknown step "b"`,
		"## a\nx\n## A\nx":                                  "3: there are two steps",
		"## a\n> out: pr":                                   `1: step "a" has no prompt`,
		"## a\n```\n## b":                                   "2: this code block does not end",
		"## a\nx\n## b\n> needs: a\n> continues: a\nx":      `3: step "b" has both`,
		"## a\n> needs: b\nx\n## b\n> needs: c\nx\n## c\n> continues: b\nx": "4: steps wait for each other in a cycle (b -> c -> b)",
		strings.Repeat("## a\n", maxSteps+1):                                "51: more than 50 steps",
		strings.Repeat("x", maxFileSize+1):                                  "1: the file is larger",
	} {
		_, err := Parse("f.md", []byte(source), Builtin())
		if !fault.Is(err, fault.BadConfig) || !strings.HasPrefix(err.Error(), "f.md:"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLastGoodStaysInForce(t *testing.T) {
	root, keep := t.TempDir(), t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(root, ".bureau", name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	on := func(priority int, filter string) string {
		return fmt.Sprintf("---\npriority: %d\non: {linear_delegation: {%s}}\n---", priority, filter)
	}
	check := func(keepDir, want string, faults int) *Set {
		t.Helper()
		set, errs := Load(root, keepDir)
		got := ""
		for _, f := range set.Flights {
			got += fmt.Sprint(f.Name, f.Priority)
		}
		if got != want || len(errs) != faults {
			t.Errorf("got %q and %v, want %q and %d faults", got, errs, want, faults)
		}
		return set
	}
	check(keep, "", 0)
	write("flights/a.md", on(1, "team: EXP"))
	write("flights/b.md", on(2, "project: Shop, labels: [x, y]"))
	write("flights/c.md", on(1, "team: OPS"))
	set := check(keep, "b2a1c1", 0)
	here := func(string) bool { return true }
	equal(t, set.Match(&ticket.Ticket{Team: "exp", Project: ticket.Project{Name: "shop"}, Labels: []ticket.Label{"X", "y"}}, here), set.Named("B"))
	equal(t, set.Match(&ticket.Ticket{Team: "EXP", Project: ticket.Project{Name: "Shop"}, Labels: []ticket.Label{"x"}}, here).Name, "a")
	equal(t, set.Match(&ticket.Ticket{Team: "WEB"}, here), nil)

	write("flights/a.md", "---\nbroken")
	check(keep, "b2a1c1", 1)
	check("", "b2c1", 1)
	write("flights/a.md", on(2, "labels: [z]")) // an edit that overlaps b
	check(keep, "b2a1c1", 1)
	check("", "c1", 2)
	write("flights/a.md", on(2, "team: EXP")) // two may swap places in one edit
	write("flights/b.md", on(1, "team: EXP"))
	check(keep, "a2b1c1", 0)
	write("flights/0.md", on(1, "")) // a newcomer displaces nobody
	check(keep, "a2b1c1", 1)
	_ = os.RemoveAll(filepath.Join(root, ".bureau", "flights"))

	write("personas/Tester.md", "---\ntools: Read, Grep\nmaxTurns: 5\n---\nOurs.")
	want := Persona{Name: "tester", Prompt: "Ours.", Tools: []string{"Read", "Grep"}, MaxTurns: 5}
	persona, _ := check(keep, "", 0).Persona("tester")
	equal(t, persona, want)
	write("personas/Tester.md", "")
	persona, _ = check(keep, "", 1).Persona("tester")
	equal(t, persona, want)
}

func TestBuiltinPersonas(t *testing.T) {
	for name := range strings.FieldsSeq("programmer architect designer researcher tester frontend director") {
		if p, _ := new(Set).Persona(name); p.Prompt == "" || p.Description == "" {
			t.Errorf("%s is incomplete: %+v", name, p)
		}
	}
}

func TestModelTag(t *testing.T) {
	for description, want := range map[string]string{
		"Fix it [model=opus]": "opus", `\[Model = Haiku\] x`: "haiku", "[model=--help]": "", "model=opus": "",
	} {
		equal(t, ModelTag(description), want)
	}
}

// Whatever parses must run to its end, and whatever does not must say where.
func FuzzParse(f *testing.F) {
	f.Add(example(f, "shop.md"))
	f.Add(example(f, "think.md"))
	f.Fuzz(func(t *testing.T, source string) {
		flight, err := Parse("f.md", []byte(source), Builtin())
		if err != nil {
			var line int
			if _, scanErr := fmt.Sscanf(err.Error(), "f.md:%d:", &line); scanErr != nil || line < 1 {
				t.Fatalf("%v names no line", err)
			}
			return
		}
		done := map[string]bool{}
		for range flight.Steps {
			ready := flight.Ready(done)
			if len(ready) == 0 {
				t.Fatalf("stuck after %v", done)
			}
			done[ready[0].Name] = true
		}
	})
}
