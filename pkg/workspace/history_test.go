package workspace

import (
	"errors"
	"strings"
	"testing"

	"bureau/pkg/fault"
)

func TestCarriesOver(t *testing.T) {
	w := newWorld(t, "")
	approved := w.pushes(branch, "echo ours >a; echo 'a merge=union' >.gitattributes")
	early := w.pushes("trunk", "echo base >b")
	later := w.pushes("trunk", "echo base >c")
	conflicting := w.pushes("trunk", "echo base >a")
	other := w.pushes("other", "git reset -q --hard "+early+"; echo other >d")
	const merge = "; git merge -q --no-edit "
	for script, want := range map[string]bool{
		"":                            true,
		merge + early + merge + later: true,
		"; git checkout -q " + later + merge + approved:              true,
		merge + early + "; echo x >b; git commit -qa --amend -m Sly": false,
		"; git commit -q --allow-empty -m Late" + merge + early:      false,
		merge + other:       false,
		merge + conflicting: false,
	} {
		head := w.sh(w.person, "exec 3>&1 >/dev/null; git checkout -q "+approved+script+"; git push -qf origin HEAD:"+branch+"; git rev-parse HEAD >&3")
		if got := must(w.CarriesOver(ctx, approved, head, must(w.Fetch(ctx, branch)).BaseTip)); got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
	w.equal(must(w.CarriesOver(ctx, approved, strings.Repeat("1", 40), later)), false)
}

func TestQuestions(t *testing.T) {
	w := newWorld(t, `printf '<<<<<<< old\n' >sample`)
	head := w.pushes(branch, "mv b moved; echo hidden >go.sum; mkdir d; seq 300000 >d/long; echo ======= >>sample")
	base := w.pushes("trunk", "echo base >a")
	must(w.Fetch(ctx, branch))
	w.equal(must(w.Changed(ctx, base, head)), []string{"b", "d/long", "go.sum", "moved", "sample"})
	w.equal(len(must(w.ConflictMarkers(ctx, base, head))), 0)

	short, whole := must(w.Diff(ctx, base, head, 500)), must(w.Diff(ctx, base, head, 1<<30))
	w.equal(len(short) < 1000 && strings.Contains(short, "go.sum") && strings.HasSuffix(short, "bytes cut]"), true)
	w.equal(strings.Contains(whole, "+300000") && !strings.Contains(whole, "hidden"), true)

	for _, path := range []string{"b", "d"} {
		_, ok, err := w.Read(ctx, head, path)
		w.equal(must(ok, err), false)
	}
	_, _, err := w.Read(ctx, head, "d/long")
	w.equal(errors.Is(err, ErrTooLarge), true)
	_, _, err = w.Read(ctx, strings.Repeat("1", 40), "a")
	w.fails(err, fault.Crash, "no commit")
	w.fails(errOf(w.IsAncestor(ctx, "--all", head)), fault.Crash, "not a full commit id")
}
