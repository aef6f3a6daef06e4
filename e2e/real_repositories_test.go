package e2e

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elazarl/goproxy"

	"bureau/pkg/config"
	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin"
	"bureau/pkg/toolchain"
)

// BenchmarkRepositories ships two tickets in a row on each clone in the
// directory BUREAU_TEST_REPOSITORIES, with default settings and real registries.
// It runs their setup and tests unconfined too, to time them in the checkout.
func BenchmarkRepositories(b *testing.B) {
	dir := os.Getenv("BUREAU_TEST_REPOSITORIES")
	clones, _ := os.ReadDir(dir)
	if len(clones) == 0 {
		b.Skip("set BUREAU_TEST_REPOSITORIES to a directory of clones that you trust")
	}
	for _, clone := range clones {
		b.Run(clone.Name(), func(b *testing.B) { twoTickets(b, filepath.Join(dir, clone.Name())) })
	}
}

func twoTickets(b *testing.B, clone string) {
	w := newConfinedWorld(b, standin.Options{})
	w.Sh(`git fetch -q --tags "$1" HEAD; git reset -q --hard FETCH_HEAD; git push -qf --tags origin main`, clone)
	w.setRepo("test_cmd", nil)
	// This machine's mirrors and certificates, and then the world's own.
	w.Env = append(sandbox.Box{Tools: toolchain.Find("", nil)}.Environ(), w.Env...)
	w.Env = append(w.Env, "BUREAU_HOME=", "GIT_CONFIG_GLOBAL="+w.Dir+"/home/.gitconfig")
	connections := w.countConnections()
	cfg, err := config.Load(w.Checkout)
	equal(b, "loading", err, nil)

	ship := func(title string) (time.Duration, int32) {
		key, began := w.File(title), time.Now()
		w.run(exit.OK, "shepherd", key)
		equal(b, "story", w.story(key), happyStory)
		return time.Since(began), connections.Swap(0)
	}
	first, _ := ship("First")
	second, asked := ship("Second")

	// Go's cached results would stand for no run at all.
	commands := strings.TrimPrefix(cfg.SetupCmd()+" && ", " && ") + cfg.TestCmd()
	inCheckout := func() time.Duration {
		began := time.Now()
		w.Sh(`GOFLAGS="$GOFLAGS -count=1 -modcacherw" sh -c "$1"`, commands)
		return time.Since(began)
	}
	inCheckout()
	warm := median(3, inCheckout)
	fmt.Printf("\n%s: first ticket %.1f s, warm in the checkout %.1f s\n", commands, first.Seconds(), warm.Seconds())
	row(b, "The whole second ticket on "+filepath.Base(clone), "",
		count(int(asked), 0, "connections to a registry"), millis(second, 2*warm+3*time.Second, ""))
}

// countConnections gives bureau a proxy of the operator's, which counts its HTTPS tunnels.
func (w *world) countConnections() *atomic.Int32 {
	var n atomic.Int32
	proxy := goproxy.NewProxyHttpServer()
	proxy.ConnectDial = func(network, to string) (net.Conn, error) {
		n.Add(1)
		return net.Dial(network, to)
	}
	server := httptest.NewServer(proxy)
	w.t.Cleanup(server.Close)
	w.Env = append(w.Env, "HTTPS_PROXY="+server.URL)
	return &n
}
