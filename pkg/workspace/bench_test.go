package workspace

import (
	"syscall"
	"testing"
	"time"
)

// stage is all the git work of a stage whose agent edits one file.
func (w *world) stage() {
	lease := must(w.Claim(ctx, "T-1", ""))
	start := w.start()
	tree := w.prepare(start)
	check(writeInside(tree.Dir, "a", []byte(nonce())))
	saved := must(tree.Save(ctx, "Save", nil))
	must(lease.Push(ctx, Push{Branch: branch, Commit: saved.Commit, From: start.Tips.Head}))
	check(tree.Finish(ctx))
	check(lease.Release(ctx))
}

// cpu counts child processes too, and so the local remote's side of each call.
func cpu() (used time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		check(syscall.Getrusage(who, &usage))
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return used
}

func (w *world) measure(b *testing.B, stages int) {
	w.stage()
	before := cpu()
	for b.Loop() {
		for range stages {
			w.stage()
		}
	}
	b.ReportMetric((cpu()-before).Seconds()/float64(b.N), "cpu-s/op")
}

func BenchmarkSixStages(b *testing.B) { newWorld(b, "").measure(b, 6) }

func BenchmarkStageOn50000Files(b *testing.B) {
	newWorld(b, `for d in $(seq 500); do mkdir $d; for f in $(seq 100); do echo $f >$d/$f; done; done`).measure(b, 1)
}
