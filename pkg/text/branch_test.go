package text

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBranchNamesAreGits(t *testing.T) {
	for _, name := range []string{
		"main", "feat/7-a.b", "release/v1./x", "検索", "a@b", "a-", "x/HEAD", "", "/a", "a/", "a//b", ".a", "a/.b", "a.", "a..b",
		"a.lock", "a.lock/b", "a@{1}", "a b", "a\tb", "a\x7f", "a~1", "a^", "a:b", "a?", "a*", "a[", `a\b`,
	} {
		want := exec.Command("git", "check-ref-format", "refs/heads/"+name).Run() == nil
		if got := IsBranchName(name); got != want {
			t.Errorf("%q: %t, but git says %t", name, got, want)
		}
	}
	for _, name := range []string{"HEAD", "@", "--force", "refs/heads/main", strings.Repeat("a", maxBranchName+1)} {
		if IsBranchName(name) {
			t.Errorf("%q passes for a branch", name)
		}
	}
}
