package standin

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

//go:embed agent.sh
var agentScript string

// AgentRun is one run of the scripted agent.
type AgentRun struct {
	Ticket string
	Stage  ticket.Stage
	Prompt string
	Args   []string
}

func (w *World) agentFile(parts ...string) string {
	return filepath.Join(append([]string{w.Dir, "agent"}, parts...)...)
}

// Script says what the agent does in a stage: one piece of shell for each
// attempt, the last of which repeats. An empty key means every ticket. See
// agent.sh for what a script can call and set.
func (w *World) Script(key string, stage ticket.Stage, attempts ...string) {
	prefix := fmt.Sprintf("%s.%s.", cmp.Or(key, "any"), stage)
	old, _ := filepath.Glob(w.agentFile("scripts", prefix+"*"))
	for _, file := range old {
		must(os.Remove(file))
	}
	for i, script := range attempts {
		name := fmt.Sprint(i + 1)
		if i == len(attempts)-1 {
			name = "last"
		}
		put(w.agentFile("scripts", prefix+name), script+"\n")
	}
}

// Runs lists the agent's runs in order. An empty key or stage matches all.
func (w *World) Runs(key string, stage ticket.Stage) (runs []AgentRun) {
	order, _ := os.ReadFile(w.agentFile("order"))
	for name := range strings.FieldsSeq(string(order)) {
		parts := strings.Split(name, ".")
		if cmp.Or(key, parts[0]) == parts[0] && cmp.Or(string(stage), parts[1]) == parts[1] {
			prompt, _ := os.ReadFile(w.agentFile("runs", name))
			args, _ := os.ReadFile(w.agentFile("args", name))
			runs = append(runs, AgentRun{parts[0], ticket.Stage(parts[1]), string(prompt), strings.Split(string(args), "\n")})
		}
	}
	return runs
}

// Reached waits until a script has called `pause name`, and reports whether one did.
func (w *World) Reached(name string) bool {
	return Eventually(func() bool {
		_, err := os.Stat(w.agentFile(name + ".reached"))
		return err == nil
	})
}

// Release lets every script go on from `pause name`.
func (w *World) Release(name string) { put(w.agentFile(name+".released"), "") }

// SetLoggedIn logs the agent in or out.
func (w *World) SetLoggedIn(in bool) {
	if must(os.RemoveAll(w.agentFile("logged-out"))); !in {
		put(w.agentFile("logged-out"), "")
	}
}

// Eventually polls until holds does, for at most two minutes.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}
