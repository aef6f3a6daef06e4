package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// newCachingWorld has a setup that downloads each package in requirements.txt
// which the cache lacks. The function gives the downloads since its last call.
func newCachingWorld(t testing.TB) (w *world, downloads func() string) {
	w = newWorldWith(t, standin.Options{Files: map[string]string{"test.sh": "! grep -r poison installed", "requirements.txt": "a\n", ".gitignore": "installed\n"}})
	w.Configure(short)
	w.setRepo("setup_cmd", "sh setup.sh")
	w.Write("setup.sh", `mkdir -p $PIP_CACHE_DIR installed; for p in $(cat requirements.txt); do
		[ -e $PIP_CACHE_DIR/$p ] || { head -c 2000000 /dev/zero >$PIP_CACHE_DIR/$p; echo $p:${BUREAU_TICKET:-base} >>~/downloads; }
		cp $PIP_CACHE_DIR/$p installed; done`)
	w.onMain("")
	return w, func() string { return w.Sh(`touch ~/downloads; xargs <~/downloads; rm ~/downloads`) }
}

func TestOnlyTheBaseFillsTheSharedCache(t *testing.T) {
	w, downloads := newCachingWorld(t)
	meddler, adder := w.File("Meddle"), w.File("Add a package")
	w.Script(meddler, ticket.Build, "usual; echo poison | tee $PIP_CACHE_DIR/a >$PIP_CACHE_DIR/b; outcome=needs_human")
	w.Script(adder, ticket.Build, "usual; echo b >>requirements.txt")
	w.run(exit.NeedsHuman, "shepherd", meddler)
	equal(t, "for the first ticket", downloads(), "a:base")
	w.run(exit.OK, "shepherd", adder)
	equal(t, "for a new dependency", downloads(), "b:"+adder)
	for _, want := range []string{"b:base", ""} {
		w.run(exit.OK, "shepherd", w.File("Later"))
		equal(t, "once the base has it", downloads(), want)
	}
}

func TestTryTakesPartInTheSharedCache(t *testing.T) {
	w, downloads := newCachingWorld(t)
	w.tried(exit.OK, "First")
	equal(t, "for a trial", downloads(), "a:base")
	lacks(t, w.run(exit.OK, "try", "Second").stderr.String(), "rehearsing")

	w.Sh("echo b >>requirements.txt; git commit -qam Add")
	w.tried(exit.OK, "Third")
	w.tried(exit.OK, "Fourth")
	equal(t, "for two trials of a commit that is not pushed", downloads(), "b:base")
	w.Script("", ticket.Build, "usual; ls $PIP_CACHE_DIR >~/cached")
	w.run(exit.OK, "shepherd", w.File("A real ticket"))
	equal(t, "for a ticket", downloads()+w.kept("cached"), "a")
}

func TestTicketsThatWaitHoldNoDependencies(t *testing.T) {
	w, _ := newCachingWorld(t)
	w.Configure(`{"agents": {"merge": false}}`)
	copies := func() string { return w.Sh(`cd "$BUREAU_HOME"/repos/*; find . -name a -size +1000k`) }
	keys := w.fileMany(4)
	w.Script(keys[0], ticket.Build, "usual; outcome=needs_human")
	w.Script(keys[1], ticket.Build, "usual; exit 1")
	w.run(exit.NeedsHuman, "run", "build", keys[0])
	equal(t, "after a park", copies(), "./shared/files/pip/a")
	w.advance(keys[2], ticket.Build, ticket.CodeReview)
	equal(t, "after an approval", copies(), "./shared/files/pip/a")
	w.tick()
	equal(t, "after a tick", copies(), "./shared/files/pip/a")
}

// onSmallDisk runs a script, with bureau as $1, where $BUREAU_HOME holds 8 MB.
func (w *world) onSmallDisk(script string) {
	if err := exec.Command("unshare", "-Urm", "true").Run(); err != nil {
		w.t.Skip("no mount namespace: ", err)
	}
	mount := `mkdir -p "$BUREAU_HOME" && mount -t tmpfs -o size=8m small "$BUREAU_HOME" || exit; `
	w.launch(w.Command("unshare", "-Urm", "sh", "-c", mount+script, "sh", binary)).exits(exit.OK)
}

const fill = `dd if=/dev/zero bs=4k count=4000 2>/dev/null of=`

func TestAFullDiskAlertsOnceAndLosesNothing(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Big")
	w.Script(key, ticket.Build, `echo precious >work.txt; usual; `+fill+w.Home+"/ballast", "usual")
	w.onSmallDisk(`for i in 1 2 3 4; do "$1" tick; done; rm "$BUREAU_HOME/ballast"; "$1" tick; "$1" tick`)
	w.isIn(key, "Done")
	equal(t, "work", w.Show("main", "work.txt"), "precious")
	equal(t, "alerts", len(w.alerts()), 1)
	lacks(t, w.story(key), "crashed")
}

func TestCachesGoFirstWhenTheDiskRunsLow(t *testing.T) {
	w, downloads := newCachingWorld(t)
	w.onSmallDisk(`"$1" doctor --run; head -c 5700000 /dev/zero >"$BUREAU_HOME/ballast"; "$1" tick; find "$BUREAU_HOME" -name a >~/left`)
	equal(t, "what was cached", downloads(), "a:base")
	equal(t, "what is left, and alerts", fmt.Sprint(w.kept("left"), len(w.alerts())), "0")
}

func TestOneTicketThatFillsTheDiskStopsNobody(t *testing.T) {
	t.Parallel()
	for name, hog := range map[string]string{
		"in its cache":         `mkdir -p "$XDG_CACHE_HOME"; ` + fill + `"$XDG_CACHE_HOME/big"`,
		"in ignored files":     `echo out >>.gitignore; mkdir out; ` + fill + `out/big`,
		"in a new file":        fill + "big",
		"with an old date":     fill + "big; touch -t 202001010000 big",
		"in many files":        "mkdir data; for i in $(seq 400); do head -c 40000 /dev/urandom >data/$i; done",
		"beside tracked files": "for i in $(seq 400); do head -c 40000 /dev/urandom >old/$i; done",
		"in a tracked file":    "head -c 16000000 /dev/urandom >>test.sh",
		"and never ends":       fill + "big; sleep 600",
		"when its tests run":   `echo '` + fill + `big' >test.sh`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.Configure(`{"agents": {"max_parallel": 1}}`)
			w.onMain("mkdir old; touch old/code")
			keys := w.fileMany(3)
			w.Script(keys[0], ticket.Build, `mkdir -p dist; echo /dist >>.gitignore; echo precious | tee work.txt >dist/a
				git add -f dist; git commit -qm Work >&2; `+hog)
			w.onSmallDisk(`"$1" tick; "$1" tick; "$1" tick`)
			w.isIn(keys[1], "Done")
			w.isIn(keys[2], "Done")
			w.isIn(keys[0], "Build, parked")
			contains(t, strings.Join(w.alerts(), "\n"), "this ticket's files filled the disk")
			equal(t, "its work", w.Show(w.history(keys[0]).Branch, "work.txt")+w.Show(w.history(keys[0]).Branch, "dist/a"), "preciousprecious")
		})
	}
}

func TestADiskTooSmallForTheBaseParksNobody(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"agents": {"min_free_disk_mb": 3}}`)
	w.setRepo("setup_cmd", "mkdir -p node_modules; head -c 5000000 /dev/zero >node_modules/a")
	keys := w.fileMany(2)
	w.onSmallDisk(`"$1" tick; "$1" tick; "$1" tick`)
	equal(t, "agent runs and records", fmt.Sprint(len(w.Runs("", "")), w.story(keys[0]), w.story(keys[1])), "0")
	equal(t, "alerts", len(w.alerts()), 1)
	contains(t, w.alerts()[0], "too little room")
}

func TestACacheThatHoldsItsOwnPathServesTickets(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{})
	w.Configure(short)
	w.setRepo("setup_cmd", `[ -d ~/venv ] || { mkdir ~/venv; ln -s /bin/sh ~/venv/python; echo "#!$HOME/venv/python" >~/venv/pytest; chmod +x ~/venv/pytest; }`)
	w.setRepo("test_cmd", "~/venv/pytest")
	w.run(exit.OK, "shepherd", w.File("Innocent"))
}

func TestOneBadDependencyLeavesTheCacheWarm(t *testing.T) {
	w := newWorldWith(t, standin.Options{Files: map[string]string{
		"go.mod": "module a\n", "test.sh": `[ -e $GOCACHE ] || { touch $GOCACHE; echo ${BUREAU_TICKET:-base} >>~/compiled; }`,
	}})
	w.Configure(short)
	w.setRepo("setup_cmd", "! grep typo go.mod")
	bad := w.File("Typo")
	w.Script(bad, ticket.Build, "echo typo >>go.mod")
	w.run(exit.BuildFailed, "run", "build", bad)
	w.run(exit.OK, "shepherd", w.File("Later"))
	equal(t, "who compiled", w.kept("compiled"), "base")
}
