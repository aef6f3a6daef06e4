package workspace

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// TestKillAfterEveryGitProcess kills a stage after its first git process, the
// next after its second, and so on until one finishes. Each recovers as the
// frame does, and no file that an agent wrote may be missing at the end.
func TestKillAfterEveryGitProcess(t *testing.T) {
	if root := os.Getenv("KILLED_STAGE_ROOT"); root != "" {
		killedStage(t, root)
		return
	}
	w := newWorld(t, "")
	root := filepath.Dir(w.remote)
	w.sh(root, `mkdir bin written; cat >bin/git <<'END'
#!/bin/sh
`+must(exec.LookPath("git"))+` "$@"; status=$?
if [ -e "$KILLED_STAGE_ROOT/count" ]; then
	read -r n <"$KILLED_STAGE_ROOT/count"; echo $((n - 1)) >"$KILLED_STAGE_ROOT/count"
	if [ "$n" = 1 ]; then kill -9 $PPID; fi
fi
exit $status
END
chmod +x bin/git`)
	kills := 0
	for ; ; kills++ {
		stage := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		stage.Env = append(os.Environ(), "KILLED_STAGE_ROOT="+root, "KILL_AFTER="+strconv.Itoa(kills+1), "PATH="+root+"/bin:"+os.Getenv("PATH"))
		out, err := stage.CombinedOutput()
		if err == nil {
			break
		}
		if stage.ProcessState.Exited() {
			t.Fatalf("after %d kills: %s", kills, out)
		}
		check(os.Remove(root + "/count"))
	}
	w.equal(kills > 10, true)
	w.equal(w.sh(w.remote, "git ls-tree --name-only "+branch+" | grep ^agent"), w.sh(root, "LC_ALL=C ls written"))
	w.equal(must(w.Claims(ctx)), map[string]Claim{})
}

func killedStage(t *testing.T, root string) {
	w := &world{TB: t, Clone: must(Open(ctx, Options{Dir: root + "/home", Checkout: must(Inspect(ctx, root+"/person"))}))}
	lease, tree := must(w.Claim(ctx, "T-1", "")), w.Worktree("T-1")
	push := func() {
		if work, ok, err := tree.Unsaved(ctx, "Save", nil); must(ok, err) {
			must(lease.Push(ctx, Push{Branch: work.Branch, Commit: work.Commit, From: work.From}))
		}
		check(tree.Finish(ctx))
	}
	push()
	check(lease.Release(ctx))

	name := "agent-" + os.Getenv("KILL_AFTER")
	check(writeFile(root+"/count", os.Getenv("KILL_AFTER")+"\n"))
	lease = must(w.Claim(ctx, "T-1", ""))
	w.prepare(w.start())
	w.sh(tree.Dir, fmt.Sprintf("unset KILLED_STAGE_ROOT; touch %[1]s; git add -A; git commit -qm Own; touch %[1]s-left %[2]s/%[1]s %[2]s/%[1]s-left", name, root+"/written"))
	push()
	check(lease.Release(ctx))
}
