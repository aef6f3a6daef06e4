package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/toolchain"
)

func init() { grace = 100 * time.Millisecond }

// layout makes an operator's machine from files, of which those in a bin
// directory are programs. It is not in /tmp, which the sandbox hides anyway.
func layout(t *testing.T, files map[string]string) (root string, box Box) {
	if err := Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	root, err := os.MkdirTemp("/var/tmp", "bureau-test-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	all := map[string]string{"checkout/.env": "planted", "home/notes": "planted", "bureau/work/EXP-1/code": "own-code", "bureau/git/objects/a": "an-object"}
	maps.Copy(all, files)
	for path, content := range all {
		must(t, os.MkdirAll(filepath.Dir(root+"/"+path), 0o700))
		mode := os.FileMode(0o600)
		if strings.HasPrefix(content, "#!") {
			mode = 0o700
		}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, root+"/"+path))
		} else {
			must(t, os.WriteFile(root+"/"+path, []byte(strings.Replace(content, "#!HOME", "#!"+root+"/home", 1)+"\n"), mode))
		}
	}
	for name := range strings.FieldsSeq("CARGO_HOME PYENV_ROOT RUSTUP_HOME NVM_DIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", root+"/home")
	t.Setenv("LINEAR_API_KEY", "planted")
	return root, Box{
		Dir: root + "/bureau/work/EXP-1", Cache: root + "/bureau/cache", Readable: []string{root + "/bureau/git/objects"},
		Hidden: []string{root + "/bureau", root + "/checkout", root + "/checkout/.env", root + "/absent"},
	}
}

func shell(t *testing.T, box Box, command string, network Network) (Exit, string) {
	t.Helper()
	var out strings.Builder
	box.Tools = toolchain.Find("", box.Env)
	ended, err := box.Shell(t.Context(), command, network, &out)
	must(t, err)
	return ended, out.String()
}

// lookAround prints all that can be read in a layout.
func lookAround(root string) string {
	return `find -L ` + root + ` ~ -type f -exec cat {} +; env; grep -ah planted /proc/[0-9]*/environ; `
}

func TestShellConfines(t *testing.T) {
	root, box := layout(t, map[string]string{
		"home/.ssh/id": "planted", "home/src/api/.env": "planted", "srv/data": "planted", "bureau/login": "planted", "bureau/work/EXP-2/code": "planted",
	})
	ended, out := shell(t, box, lookAround(root)+`ls /etc/shadow /var/log /var/lib && echo planted
		touch kept ~/kept $GOCACHE ../lost ../../git/objects/lost `+root+`/home/lost; exit 7`, Registries)
	if ended.Code != 7 || strings.Contains(out, "planted") {
		t.Errorf("exit %d:\n%s", ended.Code, out)
	}
	contains(t, out, "own-code", "an-object", "\nCI=true\n")
	_, written := shell(t, Box{Off: true, Dir: root}, "find . -name kept -o -name lost -o -name go-build | sort", Offline)
	if written != "./bureau/cache/go-build\n./bureau/cache/home/kept\n./bureau/work/EXP-1/kept\n" {
		t.Errorf("written:\n%s", written)
	}
}

func TestAReadableHomeStillHidesBureausKeys(t *testing.T) {
	root, box := layout(t, map[string]string{"home/notes": "wanted", "home/.config/gh/hosts.yml": "planted", "home/.ssh/id": "planted", "bureau/login": "planted"})
	box.Readable = append(box.Readable, root, root+"/checkout")
	_, out := shell(t, box, lookAround(root), Offline)
	if contains(t, out, "wanted"); strings.Contains(out, "planted") {
		t.Error(out)
	}
}

func TestToolsRunAndWhatLiesBesideThemStaysHidden(t *testing.T) {
	const tool = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")\"/../lib/words"
	for name, c := range map[string]struct {
		path  string
		files map[string]string
	}{
		"a prefix":          {"sdk/x/bin", map[string]string{"sdk/x/bin/tool": tool, "sdk/x/lib/words": "it ran", "sdk/x/credentials": "planted", "sdk/x/etc/npmrc": "planted"}},
		"a linked prefix":   {"sdk/current/bin", map[string]string{"sdk/current": "-> 1", "sdk/1/bin/tool": tool, "sdk/1/lib/words": "it ran", "sdk/1/token": "planted"}},
		"~/bin":             {"bin", map[string]string{"bin/tool": "#!/bin/sh\necho it ran", "bin/.env": "planted", "lib/notes": "planted", "bin/key": "-> ../notes"}},
		"a link to a file":  {"bin", map[string]string{"bin/tool": "-> ../dotfiles/tool", "dotfiles/tool": "#!/bin/sh\necho it ran", "dotfiles/secrets": "planted"}},
		"another project's": {"api/node_modules/.bin", map[string]string{"api/node_modules/.bin/tool": "-> ../x/bin/tool", "api/node_modules/x/bin/tool": tool, "api/node_modules/x/lib/words": "it ran", "api/.env": "planted"}},
		"pipx": {".local/bin", map[string]string{
			".local/bin/tool": "-> ../share/pipx/now/bin/tool", ".local/share/pipx/now": "-> x", ".local/share/pipx/x/bin/tool": tool,
			".local/share/pipx/x/lib/words": "it ran", ".local/share/keyrings/login": "planted",
		}},
		"a shim": {".asdf/shims", map[string]string{
			".asdf/shims/tool": "#!/bin/sh\nexec ~/.asdf/installs/x/$(cat ~/.tool-versions)/bin/tool", ".tool-versions": "1",
			".asdf/installs/x/1/bin/tool": tool, ".asdf/installs/x/1/lib/words": "it ran", ".asdf/installs/x/1/etc/npmrc": "planted",
		}},
		"an unpacked folder": {"bin", map[string]string{
			"bin/tool": "-> ../zig/tool", "zig/tool": "#!/bin/sh\ncat ~/zig/lib/words", "zig/lib/words": "it ran", "zig/notes": "planted",
		}},
		"a script of a venv":  {"bin", map[string]string{"bin/tool": "#!HOME/venv/bin/python\necho it ran", "venv/bin/python": "-> /bin/sh", "venv/notes": "planted"}},
		"scripts among files": {"scripts", map[string]string{"scripts/tool": "#!/bin/sh\necho it ran", "scripts/keys.env": "planted", "scripts/backup/a": "planted"}},
		"a project's bin": {"api/bin", map[string]string{
			"api/bin/tool": "#!/bin/sh\necho it ran", "api/.git/HEAD": "", "api/lib/code": "planted", "api/share/a": "planted", "api/bin/a.key": "planted",
		}},
		"a linked ~/.local": {".local/bin", map[string]string{
			".local": "-> disk", "disk/bin/tool": tool, "disk/lib/words": "it ran", "disk/share/keyrings/login": "planted", "disk/bin/a.key": "planted", "disk/ssl/a": "planted",
		}},
		"a cloned version manager": {".nodenv/shims", map[string]string{
			".nodenv/.git/config": "planted", ".nodenv/shims/tool": "#!/bin/sh\nexec ~/.nodenv/versions/1/bin/tool",
			".nodenv/versions/1/bin/tool": tool, ".nodenv/versions/1/lib/words": "it ran",
		}},
		"the home itself": {":" + "bin", map[string]string{"bin/tool": "#!/bin/sh\necho it ran"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{}
			for path, content := range c.files {
				files["home/"+path] = content
			}
			root, box := layout(t, files)
			t.Setenv("PATH", root+"/home/"+strings.ReplaceAll(c.path, ":", ":"+root+"/home/")+":"+os.Getenv("PATH"))
			_, out := shell(t, box, "tool | sed 's/it ran/it works/'; "+lookAround(root), Offline)
			if contains(t, out, "it works"); strings.Contains(out, "planted") {
				t.Error(out)
			}
		})
	}
}

func needsLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a private loopback")
	}
}

func TestNoSocketOfTheHostIsReached(t *testing.T) {
	needsLinux(t)
	root, box := layout(t, map[string]string{"home/data/x": "", "home/x/bin/tool": "#!", "home/x/lib/y": ""})
	box.Readable = append(box.Readable, root+"/home/data")
	t.Setenv("PATH", root+"/home/x/bin:"+os.Getenv("PATH"))
	for _, place := range []string{"/home/s", "/home/data/s", "/home/x/bin/s", "/home/x/lib/s"} {
		listener, err := net.Listen("unix", root+place)
		must(t, err)
		defer listener.Close()
		for _, off := range []bool{true, false} {
			box.Off = off
			if ended, out := shell(t, box, "socat -u /dev/null UNIX-CONNECT:"+root+place, Registries); (ended.Code == 0) != off {
				t.Errorf("%s, off %v: exit %d, %s", place, off, ended.Code, out)
			}
		}
	}
}

func server(t *testing.T, answer string) (address string) {
	s := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, answer) }))
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func TestEachNetworkReachesWhatItShould(t *testing.T) {
	needsLinux(t)
	registry, listed, other := server(t, "<registry>"), server(t, "<listed>"), server(t, "<other>")
	_, box := layout(t, map[string]string{"home/.npmrc": "@corp:registry=http://" + registry})
	box.Domains = []string{strings.Replace(listed, "127.0.0.1", "localhost", 1), "127.0.0.1"}
	// Directly, as a plain request to the proxy, and through its tunnel.
	script := `for how in '' --noproxy= '--noproxy= -p'; do for at in ` + registry + " " + listed + " " + other + `; do
		eval curl -sf $(echo $how | sed 's/=/ ""/') $at; done; done`
	for network, want := range map[Network]string{
		Offline: "", Registries: strings.Repeat("<registry><listed>", 3), Host: strings.Repeat("<registry><listed><other>", 3),
	} {
		ended, out := shell(t, box, script, network)
		if out != want {
			t.Errorf("network %d: got %q, want %q", network, out, want)
		}
		if network == Registries && !slices.Equal(ended.Refused, []string{other}) {
			t.Errorf("refused %q", ended.Refused)
		}
	}
}

func TestTheAllowList(t *testing.T) {
	list := parseAllowList([]string{"Example.test", "*.corp.test", "db.test:5432"})
	for asked, want := range map[string]bool{
		"example.test:443": true, "EXAMPLE.test.:80": true, "a.b.corp.test:443": true, "db.test:5432": true,
		"example.test:22": false, "a.example.test:443": false, "badexample.test:443": false, "corp.test:443": false,
		"evilcorp.test:443": false, "db.test:443": false, ":443": false,
	} {
		if got := list.admits(parseAddress(asked)); got != want {
			t.Errorf("%s: got %v", asked, got)
		}
	}
}

func TestAWildcardNeverLeadsToThisMachine(t *testing.T) {
	at := server(t, "")
	_, port, _ := net.SplitHostPort(at)
	for entry, want := range map[string]bool{"*:" + port: false, at: true} {
		p := newProxy([]string{entry})
		if _, err := p.dial(t.Context(), "tcp", at); (err == nil) != want {
			t.Errorf("%s: %v", entry, err)
		}
		p.close()
	}
}

func TestDenialsAreNamed(t *testing.T) {
	needsLinux(t)
	root, box := layout(t, map[string]string{"home/fixtures/big.csv": ""})
	closed := server(t, "")
	for _, c := range []struct {
		network       Network
		command, want string
	}{
		{Registries, "curl -s https://packages.invalid/a", "the host packages.invalid: add it to sandbox.domains"},
		{Registries, "curl -s http://" + closed, "the host " + closed + ": add it to sandbox.domains"},
		{Offline, "curl http://" + closed, "repo.test_network"},
		{Offline, "cd ~/fix''tures", "the path " + root + "/home/fixtures: add it to sandbox.readable"},
		{Offline, "cat /etc/protocols /nowhere ./missing; ls ~ /usr/bin/env " + root + "/bureau/git/objects; false", ""},
	} {
		ended, out := shell(t, box, c.command, c.network)
		denied := append(box.DeniedHosts(c.command, out, c.network, ended), box.DeniedPaths(c.command, out)...)
		if got := strings.Join(denied, "\n"); !strings.Contains(got, c.want) || len(denied) != min(len(c.want), 1) {
			t.Errorf("%s: %q, after:\n%s", c.command, denied, out)
		}
	}
}

func TestOffStillScrubs(t *testing.T) {
	t.Setenv("GH_TOKEN", "planted")
	if _, out := shell(t, Box{Off: true, Dir: t.TempDir(), Env: []string{"A=b"}}, "echo $A:$GH_TOKEN", Offline); out != "b:\n" {
		t.Errorf("got %q", out)
	}
}

func TestProbeNamesTheRemedy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("Seatbelt is always installed")
	}
	t.Setenv("PATH", t.TempDir())
	if err := Probe(t.Context()); !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), "install bubblewrap") {
		t.Errorf("got %v", err)
	}
}

func TestMasksGoByRealNames(t *testing.T) {
	root, _ := layout(t, map[string]string{"private/etc/hosts": "", "private/etc/key": ""})
	must(t, os.Symlink("private/etc", root+"/etc"))
	masks := View{Rules: []Rule{{root + "/private/etc/hosts", Read}}}.Masks(root + "/etc")
	if len(masks) != 1 || masks[0] != (Rule{root + "/private/etc/key", Deny}) {
		t.Errorf("got %v", masks)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	_, box := layout(t, nil)
	for network, want := range map[Network]string{Offline: `(remote ip "localhost:*"))`, Registries: `(remote ip "localhost:4873") (remote ip "localhost:`, Host: `(remote ip "*:*")`} {
		l := launch{Box: box, network: network, scratch: t.TempDir(), proxy: newProxy([]string{"localhost:4873"})}
		argv, _, err := l.seatbelt()
		l.proxy.close()
		must(t, err)
		contains(t, argv[2], "(deny default)", "(allow network-outbound "+want, `file-write* network-bind network-outbound (subpath "`+box.Dir+`"))`)
	}
	contains(t, seatbeltProfile(View{Rules: []Rule{{`/a "b"`, Read}}}, nil), `(subpath "/a \"b\""))`)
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
		_, err := box.Shell(ctx, stubborn+then, Offline, onWrite(func() { close(ready) }))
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
	for b.Loop() {
		box := Box{Dir: b.TempDir(), Cache: b.TempDir(), Tools: toolchain.Find("", nil)}
		_, err := box.Shell(b.Context(), ":", Registries, nil)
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
