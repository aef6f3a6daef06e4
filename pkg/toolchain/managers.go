package toolchain

import (
	"os"
	"path/filepath"
	"strings"
)

// A manager keeps several versions of a language, and chooses one for each project.
type manager struct {
	variable string   // names its directory, which the branch's home lacks
	usual    []string // that directory, if the variable is unset
	parts    string   // what it needs there
}

var managers = []manager{
	{"NVM_DIR", []string{"~/.nvm"}, "nvm.sh nvm-exec alias versions"},
	{"MISE_DATA_DIR", []string{"$XDG_DATA_HOME/mise", "~/.local/share/mise"}, "installs shims plugins migrations"},
	{"ASDF_DATA_DIR", []string{"~/.asdf"}, "installs shims plugins"},
	{"ASDF_DIR", nil, "asdf.sh bin lib version.txt defaults"},
	{"PYENV_ROOT", []string{"~/.pyenv"}, "bin libexec pyenv.d plugins shims versions version"},
	{"RBENV_ROOT", []string{"~/.rbenv"}, "bin libexec rbenv.d plugins shims versions version"},
	{"RUSTUP_HOME", []string{"~/.rustup"}, "toolchains settings.toml"},
	{"VOLTA_HOME", []string{"~/.volta"}, "bin tools layout.v*"},
}

func (t *Tools) findManagers() {
	for _, m := range managers {
		dir := t.firstPath(append([]string{"$" + m.variable}, m.usual...)...)
		if _, err := os.Stat(dir); err == nil {
			t.Env = append(t.Env, m.variable+"="+dir)
			t.show(dir, strings.Fields(m.parts)...)
			for _, name := range matches(dir, "versions/*/*/etc/npmrc", "installs/*/*/etc/npmrc", "tools/image/node/*/etc/npmrc") {
				t.Private = append(t.Private, filepath.Join(dir, name))
			}
		}
	}
	t.show(t.home, ".tool-versions", ".asdfrc", ".nvmrc", ".python-version", ".cargo/env")
}

// A download is what a tool fetches for itself, such as another version of it.
// Each is linked into the cache on its own, so that more can be added beside it.
type download struct {
	from     []string // the operator's directory
	to       string   // within the cache
	patterns string
}

var corepackHome = []string{"$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack", "~/.cache/node/corepack"}

var downloads = []download{
	{corepackHome, "corepack", "v1/npm/* v1/pnpm/* v1/yarn/*"},
	{
		[]string{"$GOMODCACHE", "$GOPATH/pkg/mod", "~/go/pkg/mod"}, "go/pkg/mod",
		"golang.org/toolchain@* cache/download/golang.org/toolchain/@v/*.zip* cache/download/sumdb/*/lookup/golang.org/toolchain@*",
	},
	{[]string{"$XDG_CACHE_HOME", "~/.cache"}, "xdg", "node-gyp/* ms-playwright/*-* Cypress/*"},
	{[]string{"~/.cache"}, "home/.cache", "puppeteer/*/*"},
	{[]string{"~/Library/Caches"}, "home/Library/Caches", "node-gyp/* ms-playwright/*-* Cypress/*"},
	{[]string{"$XDG_DATA_HOME", "~/.local/share"}, "home/.local/share", "uv/python/*python-*"},
	{[]string{"~/.m2"}, "home/.m2", "wrapper/dists/*"},
}

func (t *Tools) findDownloads() {
	for _, d := range downloads {
		dir := t.firstPath(d.from...)
		for _, name := range matches(dir, strings.Fields(d.patterns)...) {
			t.Links[filepath.Join(d.to, name)] = filepath.Join(dir, name)
			t.Paths = append(t.Paths, filepath.Join(dir, name))
		}
	}
	// Corepack rewrites its default versions, so they are copied.
	if defaults := read(filepath.Join(t.firstPath(corepackHome...), "lastKnownGood.json")); defaults != nil {
		t.Files["corepack/lastKnownGood.json"] = defaults
	}
}
