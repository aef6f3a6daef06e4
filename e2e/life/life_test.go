// Package life drives the built binary through a team's week, against the stand-ins.
//
// A seed draws a plan: a few settings, and then steps from the tables of events.
// A week plays the plan. It keeps its own account of what people asked for and
// of what the agents did and spent, and the checks compare that account with
// what Linear, GitHub, git and Telegram hold. They never ask bureau what it would
// do, and read none of its prose, so they can judge any build of it.
//
// Every week ends calmly: the troubles stop, and each ticket must come to rest.
package life

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// usualSeeds are played by a plain `go test`.
const usualSeeds = "7,38,64"

var binary = os.Getenv("BUREAU_LIFE_BINARY")

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "bureau-life")
	must(err)
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "bureau")
	build := exec.Command("go", "build", "-o", binary, "../../cmd/bureau")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("build bureau: %v\n%s", err, out))
	}
	m.Run()
}

func TestLife(t *testing.T) {
	seeds := numbers(t, cmp.Or(os.Getenv("BUREAU_LIFE_SEEDS"), usualSeeds))
	chosen := numbers(t, os.Getenv("BUREAU_LIFE_STEPS"))
	shrinkFor, err := time.ParseDuration(cmp.Or(os.Getenv("BUREAU_LIFE_SHRINK"), "20s"))
	if err != nil {
		t.Fatal("the time for shrinking: ", err)
	}
	var shrunk sync.Map // by check: many seeds may meet one fault, and shrinking is slow
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			steps := draw(seed)
			if chosen != nil {
				steps = steps.only(chosen)
			}
			got := play(t, steps)
			if got.check == "" {
				return
			}
			if _, done := shrunk.LoadOrStore(got.check, true); !done && chosen == nil {
				got = shrink(got, time.Now().Add(shrinkFor), func(p plan) result { return play(t, p) })
			}
			t.Errorf("broken: %s\n%s\n\n%s\nReplay: %s", got.check, got.detail, got.story, replay(seed, got.played))
			if len(seeds) == 1 {
				t.Log("What bureau printed, and its records:\n", got.log)
			}
		})
	}
}

func replay(seed int, steps plan) string {
	ids := []string{"0"} // no step has it, and it keeps an empty list from meaning all
	for _, s := range steps {
		ids = append(ids, strconv.Itoa(s.id))
	}
	command := fmt.Sprintf("make life SEEDS=%d STEPS=%s", seed, strings.Join(ids[min(len(steps), 1):], ","))
	if outside := os.Getenv("BUREAU_LIFE_BINARY"); outside != "" {
		command += " BINARY=" + outside
	}
	return command
}

// numbers reads a list such as 1-5,9.
func numbers(t *testing.T, list string) (all []int) {
	for part := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		from, to, _ := strings.Cut(part, "-")
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(cmp.Or(to, from))
		if errFirst != nil || errLast != nil || last < first {
			t.Fatalf("%q is not a list of numbers: write it as 1-5,9", list)
		}
		for n := first; n <= last; n++ {
			all = append(all, n)
		}
	}
	return all
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
