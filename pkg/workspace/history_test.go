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

func TestAnswersOutliveTheProcess(t *testing.T) {
	w := newWorld(t, "")
	head, base := w.pushes(branch, "seq 1000 >a"), w.pushes("trunk", "echo base >b")
	w.start()
	questions := func() []any {
		return []any{must(w.Changed(ctx, base, head)), must(w.IsAncestor(ctx, base, head)), must(w.Diff(ctx, base, head, 200))}
	}
	first, calls := questions(), w.countGit()
	w.restart()
	calls()
	w.equal(questions(), first)
	w.equal(strings.HasSuffix(must(w.Diff(ctx, base, head, 100_000)), "+1000\n"), true)
	w.equal(calls(), "")
	w.equal(must(w.Changed(ctx, head, base)), []string{"b"})
}

func TestAncestorsNearAndFar(t *testing.T) {
	w := newWorld(t, "")
	root := w.start().Commit
	head := w.pushes(branch, "for n in $(seq 12); do git commit -q --allow-empty -m $n; done")
	parent := must(w.Commit(ctx, w.start().Commit)).Parents[0]
	for _, ancestor := range []string{parent, root} {
		w.equal([]bool{must(w.IsAncestor(ctx, ancestor, head)), must(w.IsAncestor(ctx, head, ancestor))}, []bool{true, false})
	}
}

func TestOneProcessReadsAllObjects(t *testing.T) {
	w := newWorld(t, "")
	base := w.start().Commit
	read := func(commit, path string) string {
		data, _, err := w.Read(ctx, commit, path)
		return string(must(data, err))
	}
	calls := w.countGit()
	// No name may put the answers out of step with the requests.
	for _, absent := range []string{"absent", "two\nblob 4 lines\n", "a\x00contents " + base} {
		w.equal(read(base, absent)+read(base, "a"), "one\n")
	}
	w.equal(calls(), "cat-file")

	head := w.pushes(branch, "echo two >a")
	w.equal(must(w.Has(ctx, head)), false)
	w.start()
	w.equal(read(head, "a"), "two\n")

	w.objectReader.process.kill()
	w.equal(read(base, "a"), "one\n")
	_, _, err := w.Read(ctx, base, "../a")
	w.fails(err, fault.Crash, "git cat-file")
	w.equal(read(head, "a"), "two\n")

	check(w.Close())
	w.equal(read(head, "a"), "two\n")
	w.equal(w.objectReader.process == nil, true)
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
