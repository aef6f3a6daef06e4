package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestUnmergedChange(t *testing.T) {
	dir := t.TempDir()
	sh := func(t *testing.T, script string) {
		cmd := exec.Command("sh", "-ec", `edit() { echo "$2" >>"$1"; git add .; git commit -qm "$2"; }
			origin=file://$PWD/origin; `+script)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	sh(t, `git config --global user.name A; git config --global user.email a@example.com
		git init -qb main origin; cd origin; edit settings first; edit code second
		git checkout -qb develop; edit settings develop
		git checkout -qb feat/2-harmless; edit code harmless
		git checkout -qb feat/1-greet main~; edit settings agent
		git checkout -q --detach main; edit settings stranger; git update-ref refs/pull/3/head HEAD
		git checkout -q main`)
	const (
		full    = `git clone -q "$origin" clone; cd clone; `
		shallow = `git clone -q --depth 1 "$origin" clone; cd clone; `
		mine    = full + `git checkout -qb mine main~; edit settings mine; `
	)
	for name, c := range map[string]struct {
		script  string
		refused bool
	}{
		"an unpushed commit":               {script: mine},
		"that commit, rebased":             {script: mine + "git rebase -q main"},
		"that commit, picked":              {script: mine + "git checkout -qb other main; git cherry-pick mine"},
		"another base":                     {script: full + "git checkout -q develop"},
		"a stale origin/HEAD":              {script: mine + "git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/gone"},
		"no origin/HEAD, and detached":     {script: full + "git remote set-head origin -d; git checkout -q origin/develop"},
		"a ticket that leaves them alone":  {script: full + "git checkout -q feat/2-harmless"},
		"a shallow clone of another base":  {script: `git clone -q --depth 1 -b develop "$origin" clone`},
		"one commit, as CI fetches it":     {script: `git init -q clone; cd clone; git fetch -q --depth 1 "$origin" develop; git checkout -q FETCH_HEAD`},
		"a shallow clone's other commit":   {script: shallow + `git fetch -q --depth 1 origin "$(git -C ../origin rev-parse main~)"; git checkout -q FETCH_HEAD`},
		"no commit yet":                    {script: "git init -qb trunk clone"},
		"a ticket's branch":                {full + "git checkout -q feat/1-greet", true},
		"that branch, under another name":  {full + "git checkout -qb look origin/feat/1-greet", true},
		"that branch, rebased":             {full + "git checkout -q feat/1-greet; git rebase -q main", true},
		"that branch, merged into one's":   {full + "git checkout -qb mine; git merge -q --no-edit origin/feat/1-greet", true},
		"a shallow clone of that branch":   {`git clone -q --depth 1 -b feat/1-greet "$origin" clone`, true},
		"a pull request from someone else": {full + "git fetch -q origin pull/3/head:theirs; git checkout -q theirs", true},
	} {
		t.Run(name, func(t *testing.T) {
			sh(t, "rm -rf clone; "+c.script)
			if commit, err := UnmergedChange(t.Context(), filepath.Join(dir, "clone"), []string{"settings"}); err != nil || (commit != "") != c.refused {
				t.Errorf("got %q, %v", commit, err)
			}
		})
	}
}
