package toolchain

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestLinksResolveAsTheSystemResolvesThem(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.MkdirAll(dir+"/install/bin", 0o700), os.WriteFile(dir+"/install/tool", nil, 0o700)); err != nil {
		t.Fatal(err)
	}
	links := map[string]string{
		"bin": "install/bin", "absolute": dir + "/install/tool", "chain": "./absolute",
		"through-a-link": "bin/../tool", "loop": "./loop", "lost": "missing/tool",
	}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	names := realNames{}
	for name := range links {
		want, _ := filepath.EvalSymlinks(filepath.Join(dir, name))
		if got := names.file(filepath.Join(dir, name)); got != want {
			t.Errorf("%s leads to %q, want %q", name, got, want)
		}
	}
}
