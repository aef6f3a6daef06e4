package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
)

// capped runs bureau with 256 MB of memory and five seconds of CPU.
func (w *world) capped(args ...string) *process {
	limits := "ulimit -d 262144; ulimit -t 5"
	if raceDetector {
		limits = ":" // it maps far more than it uses
	}
	return w.launch(w.Command("sh", append([]string{"-c", limits + `; exec "$0" "$@"`, binary}, args...)...))
}

func TestAFileBeyondItsLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	for file, command := range map[string]string{
		".bureau.json":              "tick",
		".env":                      "tick",
		".bureau/flights/big.md":    "flight check",
		".bureau/personas/big.md":   "flight check",
		".bureau/prompts/common.md": "run spec",
		"ticket.md":                 "try --file ticket.md",
	} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t)
			key := w.File("Untouched")
			w.Write(file, "")
			if err := os.Truncate(filepath.Join(w.Checkout, file), 4<<30); err != nil {
				t.Fatal(err)
			}
			p := w.capped(strings.Fields(command)...).exits(exit.BadConfig)
			contains(t, p.stdout.String()+p.stderr.String(), strings.TrimSuffix(filepath.Base(file), ".md"), "iB")
			equal(t, "story", w.story(key), "")
		})
	}
}

func TestALargeValueInDotenvStopsNothing(t *testing.T) {
	w := newWorld(t)
	large := strings.Repeat("k7Tq9zLw2Xb/4RmP", 2<<20/16)
	w.Write(".env", "CERT="+large+"\nTLS_KEY=\""+large+"\"\nBUREAU_MODEL_DEFAULT=from-dotenv\n")
	contains(t, w.capped("status", "--config").exits(exit.OK).stdout.String(), "from-dotenv")
}

func TestAThreadBeyondItsLimitHoldsOnlyItsTicket(t *testing.T) {
	w := newShortWorld(t)
	key, other := w.File("Flooded"), w.File("Healthy")
	for range 20_001 {
		w.Linear.Say(key, linearsim.Member, "Again")
	}
	contains(t, w.capped("tick").exits(exit.OK).stdout.String(), "more than 20000 rows")
	w.isIn(other, "Done")
	w.isIn(key, "Triage")
	w.alertedOnce(key, "more than 20000 rows")
	equal(t, "the thread is read once", len(w.Requests(standin.Linear)) < 160, true)
	contains(t, w.run(exit.OK, "status", key).stdout.String(), key, "cannot be read")
}
