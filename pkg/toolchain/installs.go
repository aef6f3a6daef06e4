package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// prefixParts are what a program in PREFIX/bin looks for beside that directory.
// The rest of a prefix may be settings or data, as in ~/.cargo and ~/go.
var prefixParts = strings.Fields(`lib lib64 libexec include share
	pyvenv.cfg ssl conda-meta *-conda-* Cellar opt Frameworks etc/ca-certificates etc/openssl@3
	boot conf/logging`)

// wholeInstallMarks show that a prefix is an unpacked Go or Java and nothing else.
var wholeInstallMarks = []string{"pkg/tool", "lib/jvm.cfg", "jre/lib"}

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

func (t *Tools) findInstalls() {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) {
			t.addPrograms(dir)
		}
	}
	for _, m := range managers {
		dir := t.place(append([]string{"$" + m.variable}, m.usual...)...)
		if _, err := os.Stat(dir); err == nil {
			t.Env = append(t.Env, m.variable+"="+dir)
			t.show(dir, strings.Fields(m.parts)...)
			for _, name := range matches(dir, "versions/*/*/etc/npmrc", "installs/*/*/etc/npmrc", "tools/image/node/*/etc/npmrc") {
				t.Private = append(t.Private, filepath.Join(dir, name))
			}
		}
	}
	t.show(t.home, ".tool-versions", ".asdfrc", ".nvmrc", ".python-version", ".cargo/env")
	// pnpm keeps every project's packages beside its program.
	t.Private = append(t.Private, t.place("$PNPM_HOME/store"))
}

// addPrograms shows a directory of programs, with what they are installed in
// and what their links lead to.
func (t *Tools) addPrograms(dir string) {
	real, err := filepath.EvalSymlinks(dir)
	if err != nil || t.holdsHome(real) {
		return
	}
	if t.Paths = append(t.Paths, dir); t.seen[real] {
		return
	}
	t.seen[real] = true
	t.addInstall(real)

	entries, _ := os.ReadDir(real)
	for _, entry := range entries {
		path := filepath.Join(real, entry.Name())
		switch {
		case entry.Type() == fs.ModeSocket, strings.HasPrefix(entry.Name(), ".") && !isProgram(path):
			t.Private = append(t.Private, path)
		case entry.Type() == fs.ModeSymlink:
			t.addLinkedProgram(path)
		}
	}
}

func (t *Tools) addLinkedProgram(link string) {
	if target, _ := os.Readlink(link); !strings.Contains(target, "/") {
		return // another name for a program in the same directory
	}
	program, err := filepath.EvalSymlinks(link)
	if err != nil || isSystems(program) || !isProgram(program) {
		return
	}
	t.Paths = append(t.Paths, link)
	switch dir := filepath.Dir(program); {
	case strings.Contains(dir+"/", "/node_modules/"):
		t.addInstall(dir)
	case isBin(dir):
		t.addPrograms(dir)
	case strings.HasPrefix(dir, "/opt/"): // such as a browser
		t.Paths = append(t.Paths, dir)
	}
}

// addInstall shows the rest of what the programs in dir were installed with.
func (t *Tools) addInstall(dir string) {
	prefix := filepath.Dir(dir)
	switch project, _, inPackage := strings.Cut(dir+"/", "/node_modules/"); {
	case inPackage:
		t.Paths = append(t.Paths, project+"/node_modules")
	case !isBin(dir), isSystems(dir), t.holdsHome(prefix):
	case filepath.Base(prefix) == ".local": // its share holds every program's data
		t.show(prefix, "lib", "libexec", "include")
	case len(matches(prefix, wholeInstallMarks...)) > 0:
		t.Paths = append(t.Paths, prefix)
	default:
		t.show(prefix, prefixParts...)
	}
}

func (t *Tools) holdsHome(dir string) bool {
	home, _ := filepath.EvalSymlinks(t.home)
	return dir == "/" || strings.HasPrefix(home+"/", dir+"/")
}

func isBin(dir string) bool { return slices.Contains([]string{"bin", "sbin"}, filepath.Base(dir)) }

// isSystems reports whether a sandbox shows path in any case.
func isSystems(path string) bool { return strings.HasPrefix(path, "/usr/") }

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// matches gives names within dir, whose own name may hold any character.
func matches(dir string, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(dir), pattern)
		names = append(names, found...)
	}
	return names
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
		dir := t.place(d.from...)
		for _, name := range matches(dir, strings.Fields(d.patterns)...) {
			t.Links[filepath.Join(d.to, name)] = filepath.Join(dir, name)
			t.Paths = append(t.Paths, filepath.Join(dir, name))
		}
	}
	// Corepack rewrites its default versions, so they are copied.
	if defaults := read(filepath.Join(t.place(corepackHome...), "lastKnownGood.json")); defaults != nil {
		t.Files["corepack/lastKnownGood.json"] = defaults
	}
}
