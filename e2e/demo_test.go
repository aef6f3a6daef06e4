package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
)

// startDemo runs the demo for a user whose every setting would break it, in
// their home. Its temporary directory is the first result.
func startDemo(t *testing.T, args ...string) (string, *process) {
	t.Parallel()
	tmp, home := t.TempDir(), t.TempDir()
	theirs := map[string]string{".gitconfig": "[broken", ".bureau.json": "{broken", ".env": "BUREAU_DRY_RUN=1"}
	for name, content := range theirs {
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() { equal(t, "files in the user's home", demoFilesIn(t, home), len(theirs)) })
	cmd := exec.Command(binary, append([]string{"demo"}, args...)...)
	cmd.Dir, cmd.Env = home, []string{
		"PATH=" + os.Getenv("PATH"), "TMPDIR=" + tmp, "HOME=" + home, "BUREAU_HOME=" + filepath.Join(home, "bureau"),
		"BUREAU_CONFIG=" + filepath.Join(home, ".bureau.json"), "GIT_DIR=" + filepath.Join(home, "git"), "LINEAR_ACCESS_TOKEN=theirs",
	}
	return tmp, (&world{t: t}).launch(cmd)
}

func demoFilesIn(t *testing.T, dir string) int {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return len(entries)
}

func TestDemoShipsReworksAndParks(t *testing.T) {
	tmp, p := startDemo(t)
	contains(t, p.exits(exit.OK).stdout.String(),
		"Free shipping from $50: shipped,", "coupons at checkout: shipped after rework", "(lib/coupon.sh:1)", "(merged)",
		"Sell gift cards: shipped in parts", "Pay with a gift card: shipped,",
		"sales tax to the total: parked with a question", "CI is still running", "Exit: 13", "bureau init")
	equal(t, "temporary files left", demoFilesIn(t, tmp), 0)
}

func TestDemoKeepsARealRepository(t *testing.T) {
	_, p := startDemo(t, "--keep")
	_, advice, _ := strings.Cut(p.exits(exit.OK).stdout.String(), "have stopped.\n")
	follow := exec.Command("sh", "-ec", advice)
	follow.Env = []string{"PATH=" + os.Getenv("PATH")}
	out, err := follow.CombinedOutput()
	equal(t, "following its advice", err, nil)
	contains(t, string(out), "lib/shipping.sh", "tests/coupon.sh", "Editing lib/coupon.sh")
}

func TestDemoDryRunMakesNothing(t *testing.T) {
	tmp, p := startDemo(t, "--dry-run", "--keep")
	p.exits(exit.OK)
	equal(t, "temporary files", demoFilesIn(t, tmp), 0)
}

func TestDemoNamesABusyAddress(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	equal(t, "listening", err, nil)
	defer taken.Close()
	tmp, p := startDemo(t, "--board", "--board-addr", taken.Addr().String())
	contains(t, p.exits(exit.BadConfig).stderr.String(), "--board-addr")
	equal(t, "temporary files left", demoFilesIn(t, tmp), 0)
}

func TestDemoBoardShipsTheAnsweredTicket(t *testing.T) {
	tmp, p := startDemo(t, "--board", "--board-addr", "127.0.0.1:0", "--pace", "4s")
	address := regexp.MustCompile(`(http://\S+)/\?token=\S+\n`)
	p.w.eventually("the address is printed", func() bool { return address.MatchString(p.stdout.String()) })
	link, browser := address.FindStringSubmatch(p.stdout.String()), &http.Client{}
	browser.Jar, _ = cookiejar.New(nil)
	boardHTML(t, browser, strings.TrimSpace(link[0]), nil)
	page := link[1] + "/ticket/EXP-103"
	shows := func(part string) {
		p.w.eventually("the page shows "+part, func() bool { return strings.Contains(boardHTML(t, browser, page, nil), part) })
	}
	shows(">Resume<")
	contains(t, boardHTML(t, browser, page, url.Values{"do": {"resume"}, "note": {"Once, on the total."}}), "Once, on the total.")
	shows("Merged into main")

	equal(t, "Ctrl-C", p.Process.Signal(syscall.SIGINT), nil)
	p.exits(exit.OK)
	equal(t, "temporary files left", demoFilesIn(t, tmp), 0)
}

// boardHTML gets a page or, with a form, posts to it.
func boardHTML(t *testing.T, browser *http.Client, address string, form url.Values) string {
	send := browser.Get
	if form != nil {
		send = func(address string) (*http.Response, error) { return browser.PostForm(address, form) }
	}
	answer, err := send(address)
	equal(t, "the request", err, nil)
	defer answer.Body.Close()
	html, err := io.ReadAll(answer.Body)
	equal(t, "the answer", err, nil)
	return string(html)
}
