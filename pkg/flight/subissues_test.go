package flight

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// stepsOf writes a flight from lines such as "b; needs: a; gate: merge".
func stepsOf(lines ...string) (source string) {
	for _, line := range lines {
		source += "## " + strings.ReplaceAll(line, "; ", "\n> ") + "\nDo {}.\n"
	}
	return source
}

func TestWhichStepsShareASubIssue(t *testing.T) {
	for _, c := range []struct {
		want  string
		steps []string
	}{
		{"[a] [b]", []string{"a; gate: merge", "b; needs: a"}},
		{"[a] [b]", []string{"b; needs: a", "a; gate: ci, merge"}},
		{"[a] [b]", []string{"a; gate: merge", "b; gate: merge"}},
		{"[a] [b]", []string{"a", "b; needs: a; branch: x"}},
		{"[a b]", []string{"a; branch: x", "b; needs: a"}},
		{"[a b]", []string{"a; branch: x", "b; continues: a; branch: X"}},
		{"[a b c] [d]", []string{"a", "b", "c; needs: a, b; gate: merge", "d; needs: c"}},
		{"[a] [b] [c]", []string{"a; branch: x", "b; branch: y", "c; needs: a, b"}},
		{"[a look]", []string{"plan; out: respond", "a; needs: plan; branch: x", "look; needs: a; out: respond"}},
		{"[a] [b]", []string{"a; gate: merge", "look; needs: a; out: respond", "b; needs: look", "sum; needs: b, a; out: respond"}},
		{"[a b] [c]", []string{"a", "b; needs: a; gate: merge", "look; needs: b; out: respond", "c; needs: a, look"}},
		{"each[a] [b]", []string{"a; each: services; branch: move-{}", "b; needs: a"}},
		{"[a] each[b]", []string{"a", "b; needs: a; each: services; gate: merge"}},
		{"[a] each[b]", []string{"a; gate: merge", "b; needs: a; each: services"}},
		{"[a b]", []string{"a; branch: x", "b; needs: a; each: files"}},
	} {
		plan := parse(t, stepsOf(c.steps...)).Plan()
		var got []string
		for _, sub := range plan.SubIssues {
			got = append(got, map[bool]string{true: "each"}[plan.PerItem(sub)]+fmt.Sprint(sub.Names()))
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%q: got %s, want %s", c.steps, got, c.want)
		}
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	var many []string
	for i := range MaxSubIssues + 1 {
		many = append(many, fmt.Sprintf("s%d; gate: merge", i))
	}
	for want, steps := range map[string][]string{
		`4: step "b" continues "a"`:            {"a; gate: merge", "b; continues: a"},
		`4: step "c" continues "a"`:            {"a; out: respond", "c; continues: a; branch: x"},
		`5: step "b" continues "a"`:            {"a; each: services; branch: x", "b; continues: a"},
		`1: step "a" has gate: merge, but`:     {"a; out: respond; gate: merge"},
		`1: step "a" has out: push`:            {"a; out: push; branch: x"},
		`1: step "a" only responds`:            {"a; out: report; branch: x"},
		`1: step "a" has {} in its branch`:     {"a; branch: x-{}"},
		`1: the branch of step "a" has no let`: {"a; branch: 42"},
		"91: more than 30 sub-issues":          many,
	} {
		if _, err := Parse("f.md", []byte(stepsOf(steps...)), Builtin()); err == nil || !strings.HasPrefix(err.Error(), "f.md:"+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// A sub-issue is filed only when all that it waits for is done, so a plan could wait for itself.
func TestEveryPlanCanFinish(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	options := []string{"", "", "; out: respond", "; out: respond", "; gate: merge", "; branch: x", "; each: things"}
	for range 1000 {
		lines := []string{"s0"}
		for i := 1; i < 9; i++ {
			lines = append(lines, fmt.Sprintf("s%d; needs: s%d, s%d%s", i, random.IntN(i), random.IntN(i), options[random.IntN(len(options))]))
		}
		f := parse(t, stepsOf(lines...))
		plan, done := f.Plan(), map[string]bool{}
		for range f.Steps {
			for _, step := range f.Steps {
				after, sub := step.After(), plan.SubIssueOf(step.Name)
				if sub != nil {
					after = sub.After()
				}
				done[step.Name] = !slices.ContainsFunc(after, func(name string) bool { return !done[name] })
			}
		}
		for _, step := range f.Steps {
			sub := plan.SubIssueOf(step.Name)
			skipsGate := sub != nil && slices.ContainsFunc(sub.Steps, func(s Step) bool { return s.hasMergeGate() && slices.Contains(step.After(), s.Name) })
			changesParent := sub == nil && !step.Responds()
			if !done[step.Name] || skipsGate || changesParent {
				t.Fatalf("%s is misplaced in %q", step.Name, lines)
			}
		}
	}
}
