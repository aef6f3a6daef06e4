package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"bureau/pkg/standin"
)

// Each trial plays a scenario with a fault, and compares what is left with an
// undisturbed play. `make chaos` runs every trial, and `make test` a seeded few.
var fullChaos = os.Getenv("BUREAU_CHAOS") == "full"

// killEverywhere runs a trial before and after each write, or at some of them. It passes over the kinds in covered.
func killEverywhere(t *testing.T, sc scenario, program string, oneIn int, covered []string, report func(*testing.T, []string)) {
	n, clean, random := newTally(t), sc.baseline(t, program), rand.New(rand.NewPCG(1, 2))
	writes := clean.writes()
	var places []int
	for place, kind := range writes {
		if !slices.Contains(covered, kind) {
			places = append(places, place)
		}
	}
	if len(places) == 0 {
		t.Fatal("it has no write of its own")
	}
	for i := range 2 * len(places) {
		place, after := places[i/2], i%2 == 1
		if isSampled := random.IntN(oneIn) == 0 || i == len(places); !isSampled { // at least one is
			continue
		}
		t.Run(fmt.Sprintf("write %d after %t", place+1, after), func(t *testing.T) {
			t.Parallel()
			t.Log(writes[place])
			p := sc.player(t, program)
			if push := place - len(clean.requests); push >= 0 {
				p.killAtPush(push+1, after)
			} else {
				p.killAtRequest(int32(place+1), after)
			}
			// Telegram has no way to repeat a message safely, so one whose answer is lost comes twice.
			report(t, n.compare(p.play(sc), clean.want, 1))
		})
	}
}

func failOn(t *testing.T, faults []string) {
	for _, fault := range faults {
		t.Error(fault)
	}
}

func trials(few, all int) int {
	if fullChaos {
		return all
	}
	return few
}

func TestChaosKills(t *testing.T) {
	t.Parallel()
	var covered []string
	for _, sc := range scenarios {
		covered = append(covered, sc.baseline(t, binary).writes()...)
		t.Run(sc.name, func(t *testing.T) { killEverywhere(t, sc, binary, trials(35, 1), nil, failOn) })
	}
	for _, sc := range sampledFilingScenarios() {
		t.Run(sc.name, func(t *testing.T) { killEverywhere(t, sc, binary, trials(35, 1), covered, failOn) })
	}
}

// The trials must notice a binary whose records are not safe to repeat, as each gets a new id.
func TestChaosCanFail(t *testing.T) {
	if !fullChaos {
		t.Skip("builds a second binary; run make chaos")
	}
	dir := t.TempDir()
	file, _ := filepath.Abs("../pkg/runner/deliver.go")
	source, _ := os.ReadFile(file)
	const post = "record.ID = r.claim.note.recordID()"
	contains(t, string(source), post)
	broken := strings.Replace(string(source), post, "record.ID = linear.ID(r.claim.lease.ID, `again`)", 1)
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{file: filepath.Join(dir, "deliver.go")}})
	if err := cmp.Or(os.WriteFile(filepath.Join(dir, "deliver.go"), []byte(broken), 0o600), os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "../cmd/bureau").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var caught atomic.Int32
	t.Run("with a new id for each record", func(t *testing.T) {
		killEverywhere(t, scenarios[0], filepath.Join(dir, "bureau"), 1, nil, func(_ *testing.T, faults []string) { caught.Add(int32(len(faults))) })
	})
	if caught.Load() == 0 {
		t.Error("no trial noticed")
	}
	t.Logf("The faults above are from the binary with a new id for each record, and are expected: %d were caught.", caught.Load())
}

func TestChaosFailingRequests(t *testing.T) {
	t.Parallel()
	n := newTally(t)
	played := slices.Concat(slices.Repeat(scenarios, trials(1, 20)), slices.Repeat(filingScenarios, trials(0, 2)))
	for seed, sc := range played {
		t.Run(fmt.Sprint(sc.name, " seed ", seed), func(t *testing.T) {
			t.Parallel()
			got, repeats := sc.playFailing(t, seed)
			// A step that fails twice while the checkup passes is rightly reported, by its ticket's name.
			failOn(t, n.compare(got, sc.baseline(t, binary).want, repeats+1))
		})
	}
}

// playFailing has a tenth of all requests fail or lose their answer. It also
// counts the alerts that arrived although bureau could not know it.
func (sc scenario) playFailing(t testing.TB, seed int) (got outcome, repeats int) {
	var mu sync.Mutex
	p, random := sc.player(t, binary), rand.New(rand.NewPCG(uint64(seed), 3))
	p.Intercept(func(req standin.Request, serve func()) bool {
		mu.Lock()
		fails, lands := random.IntN(10) == 0, random.IntN(2) == 0
		if fails && lands && req.Service == standin.Telegram {
			repeats++
		}
		mu.Unlock()
		if !fails || lands {
			serve()
		}
		return !fails
	})
	got = p.play(sc)
	return got, repeats
}
