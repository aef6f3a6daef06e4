package sandbox

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"bureau/pkg/exit"
)

func init() { grace = 100 * time.Millisecond }

// layout makes an operator's machine with dummy secrets. It is not in /tmp,
// which the sandbox hides anyway.
func layout(t *testing.T) (root string, box Box) {
	if err := Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	root, err := os.MkdirTemp("/var/tmp", "bureau-test-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	for path, content := range map[string]string{
		"checkout/.env": "planted", "home/.config/gh/hosts.yml": "planted", "home/.ssh/id": "planted", "gh/hosts.yml": "planted",
		"home/.gitconfig": "planted", "home/.npmrc": "registry=https://mirror.example/\n_authToken=planted", "home/.bashrc": "export GH_TOKEN=planted",
		"bureau/login": "planted", "bureau/work/EXP-2/code": "planted",
		"bureau/work/EXP-1/code": "own-code", "bureau/git/objects/a": "an-object", "home/.cargo/config.toml": "cargo-mirror",
	} {
		must(t, os.MkdirAll(filepath.Dir(root+"/"+path), 0o700))
		must(t, os.WriteFile(root+"/"+path, []byte(content+"\n"), 0o600))
	}
	t.Setenv("HOME", root+"/home")
	t.Setenv("CARGO_HOME", "")
	t.Setenv("GH_CONFIG_DIR", root+"/gh")
	t.Setenv("LINEAR_API_KEY", "planted")
	return root, Box{
		Dir: root + "/bureau/work/EXP-1", Cache: root + "/bureau/cache", Readable: []string{root + "/bureau/git/objects"},
		Hidden: []string{root + "/bureau", root + "/checkout", root + "/checkout/.env", root + "/absent"},
	}
}

func shell(t *testing.T, box Box, command string, network bool) (int, string) {
	t.Helper()
	var out strings.Builder
	code, err := box.Shell(t.Context(), command, network, &out)
	must(t, err)
	return code, out.String()
}

func TestShellConfines(t *testing.T) {
	root, box := layout(t)
	code, out := shell(t, box, `find `+root+` -type f -exec cat {} +; env; grep -ah planted /proc/[0-9]*/environ; cat $CARGO_HOME/config.toml
		touch kept $GOCACHE ~/lost ../lost ../../git/objects/lost; exit 7`, true)
	if code != 7 || strings.Contains(out, "planted") || strings.Count(out, "cargo-mirror") != 2 {
		t.Errorf("exit %d:\n%s", code, out)
	}
	contains(t, out, "own-code", "an-object", "https://mirror.example/")
	_, written := shell(t, Box{Off: true, Dir: root}, "find . -name kept -o -name lost -o -name go-build | sort", false)
	if written != "./bureau/cache/go-build\n./bureau/work/EXP-1/kept\n" {
		t.Errorf("written:\n%s", written)
	}
}

func TestToolsUnderTheHomeRun(t *testing.T) {
	root, box := layout(t)
	for _, dir := range []string{".local/bin", ".nvm/versions/node/v1/bin", ".cargo/bin", ".rustup/toolchains/stable/bin", "go/bin"} {
		dir = root + "/home/" + dir
		must(t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/tool", []byte("#!/bin/sh\necho $0"), 0o700)))
		t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
		_, out := shell(t, box, "tool", false)
		contains(t, out, dir+"/tool\n")
	}
}

func TestShellNetwork(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a private loopback")
	}
	_, box := layout(t)
	database, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer database.Close()
	for _, network := range []bool{true, false} {
		if code, out := shell(t, box, "bash -c ': > /dev/tcp/"+strings.Replace(database.Addr().String(), ":", "/", 1)+"'", network); (code == 0) != network {
			t.Errorf("network %v: exit %d, %s", network, code, out)
		}
	}
}

func TestOffStillScrubs(t *testing.T) {
	t.Setenv("GH_TOKEN", "planted")
	if _, out := shell(t, Box{Off: true, Dir: t.TempDir(), Env: []string{"A=b"}}, "echo $A:$GH_TOKEN", false); out != "b:\n" {
		t.Errorf("got %q", out)
	}
}

func TestProbeNamesTheRemedy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("Seatbelt is always installed")
	}
	t.Setenv("PATH", t.TempDir())
	if err := Probe(t.Context()); exit.Of(err) != exit.BadConfig || !strings.Contains(err.Error(), "install bubblewrap") {
		t.Errorf("got %v", err)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	rules := []Rule{{"/b", Deny}, {"/b/objects", Read}, {`/b/a "b"`, Write}}
	contains(t, seatbelt(rules, false), "(deny default)", `(deny file-read* file-write* (subpath "/b"))
(allow file-read* (subpath "/b/objects"))
(allow file-read-metadata (path-ancestors "/b/objects"))
(allow file-read* file-write* (subpath "/b/a \"b\""))`)
	if anywhere := `(remote ip "*:*")`; strings.Contains(seatbelt(rules, false), anywhere) || !strings.Contains(seatbelt(rules, true), anywhere) {
		t.Error("the network must be open only when asked for")
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) { f(); return len(p), nil }

// stubborn leaves a child that ignores SIGTERM, has no parent, session or
// environment, and holds stdout and the file lock "held".
const stubborn = `(trap '' TERM; setsid env -i flock held sh -c 'touch up; exec sleep 600' &)
	until [ -e up ]; do sleep 0.01; done; echo ready; `

func alive(box Box) bool { return exec.Command("flock", "-n", box.Dir+"/held", "true").Run() != nil }

// running starts a stubborn command, and waits until it is ready.
func running(ctx context.Context, box Box, then string) <-chan error {
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		_, err := box.Shell(ctx, stubborn+then, false, onWrite(func() { close(ready) }))
		done <- err
	}()
	<-ready
	return done
}

func TestNothingSurvivesARun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs setsid and flock")
	}
	sibling := Box{Off: true, Dir: t.TempDir(), Mark: t.TempDir()}
	siblingDone := running(t.Context(), sibling, "exec sleep 600")
	stop := errors.New("told to stop")
	for _, off := range []bool{true, Probe(t.Context()) != nil} {
		for then, want := range map[string]error{"exit 0": nil, "trap '' TERM; sleep 600": stop} {
			box := Box{Off: off, Dir: t.TempDir(), Mark: sibling.Mark}
			ctx, cancel := context.WithCancelCause(t.Context())
			done := running(ctx, box, then)
			if want != nil {
				cancel(want)
			}
			if err := <-done; !errors.Is(err, want) || alive(box) {
				t.Errorf("off %v, %s: error %v, child alive %v", off, then, err, alive(box))
			}
			cancel(nil)
		}
	}
	if Sweep("another mark"); !alive(sibling) {
		t.Error("another run's child was ended")
	}
	if Sweep(sibling.Mark); alive(sibling) {
		t.Error("Sweep left a child")
	}
	must(t, <-siblingDone)
}

func TestFreeDisk(t *testing.T) {
	if free, err := FreeDisk(t.TempDir()); free == 0 || err != nil {
		t.Errorf("got %d, %v", free, err)
	}
	if _, err := FreeDisk("/absent"); err == nil {
		t.Error("a missing path must not look like a full disk")
	}
}

func BenchmarkShell(b *testing.B) {
	box := Box{Dir: b.TempDir(), Cache: b.TempDir()}
	for b.Loop() {
		_, err := box.Shell(b.Context(), ":", false, nil)
		must(b, err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}
