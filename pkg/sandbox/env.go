package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// inherited lists whole names, not prefixes: NPM_* and CARGO_* also hold tokens.
const inherited = `
	HOME PATH USER LOGNAME SHELL TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
	GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO
	GOROOT GOPROXY GOPRIVATE GONOPROXY GOSUMDB GONOSUMDB GOTOOLCHAIN GOEXPERIMENT CGO_ENABLED
	CC CXX PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR JAVA_HOME ANDROID_HOME DOTNET_ROOT
	RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL RUSTFLAGS
	NPM_CONFIG_REGISTRY NPM_CONFIG_CAFILE COREPACK_NPM_REGISTRY NVM_DIR VOLTA_HOME
	PIP_INDEX_URL PIP_FIND_LINKS UV_DEFAULT_INDEX PYENV_ROOT RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR`

// caches moves each toolchain's downloads to a directory in Box.Cache.
var caches = [][2]string{
	{"XDG_CACHE_HOME", "xdg"},
	{"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOCACHE", "go-build"},
	{"npm_config_cache", "npm"}, {"COREPACK_HOME", "corepack"},
	{"PNPM_HOME", "pnpm"}, {"YARN_CACHE_FOLDER", "yarn"}, {"YARN_GLOBAL_FOLDER", "yarn-global"},
	{"CARGO_HOME", "cargo"}, {"CARGO_BUILD_BUILD_DIR", "cargo-build"},
	{"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"},
	{"GRADLE_USER_HOME", "gradle"},
}

// Environ is the whole environment of the branch's code. Of two entries with
// one name the later counts, as in os/exec.
func (b Box) Environ() []string {
	env := npmRegistry()
	allowed := strings.Fields(inherited)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(allowed, strings.ToUpper(name)) {
			env = append(env, entry)
		}
	}
	// The operator's git config is hidden, and git stops at a file that it cannot read.
	env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "npm_config_update_notifier=false")
	if b.Cache != "" {
		for _, cache := range caches {
			env = append(env, cache[0]+"="+filepath.Join(b.Cache, cache[1]))
		}
		env = append(env,
			"MAVEN_OPTS=-Dmaven.repo.local="+filepath.Join(b.Cache, "maven"),
			// Without this flag the module cache is read-only, and rm -r fails on it.
			"GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -modcacherw"))
	}
	return append(env, b.Env...)
}

// npmRegistry carries the operator's mirror over from the hidden ~/.npmrc,
// unless its URL holds a password.
func npmRegistry() (env []string) {
	npmrc, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".npmrc"))
	setting := regexp.MustCompile(`(?m)^\s*(registry|cafile)\s*=\s*"?([^@"\s]+)"?\s*$`)
	for _, match := range setting.FindAllStringSubmatch(string(npmrc), -1) {
		env = append(env, "NPM_CONFIG_"+strings.ToUpper(match[1])+"="+match[2])
	}
	return env
}

// Prepare creates the cache, and links the operator's Cargo settings into it.
func (b Box) Prepare() error {
	if b.Cache == "" {
		return nil
	}
	if err := os.MkdirAll(b.Cache, 0o700); err != nil {
		return err
	}
	// Confined code writes here too. A root does not follow its links outside.
	cache, err := os.OpenRoot(b.Cache)
	if err != nil {
		return err
	}
	defer cache.Close()
	settings := filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(os.Getenv("HOME"), ".cargo")), "config.toml")
	if _, err := os.Stat(settings); err == nil {
		// These fail when the link is already there.
		_ = cache.Mkdir("cargo", 0o700)
		_ = cache.Symlink(settings, "cargo/config.toml")
	}
	return nil
}
