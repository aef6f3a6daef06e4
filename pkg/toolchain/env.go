package toolchain

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The variables that carry over. These are whole names, since NPM_* and CARGO_* also hold tokens.
var (
	plainVariables = strings.Fields(`
		GOPRIVATE GONOPROXY GONOSUMDB GOINSECURE GOTOOLCHAIN GOEXPERIMENT GOFLAGS CGO_ENABLED
		CC CXX PKG_CONFIG_PATH RUSTUP_TOOLCHAIN RUSTUP_AUTO_INSTALL RUSTFLAGS PIP_TRUSTED_HOST
		PYENV_VERSION RBENV_VERSION ASDF_*_VERSION MISE_*_VERSION VOLTA_FEATURE_PNPM
		COREPACK_ENABLE_* COREPACK_DEFAULT_TO_LATEST COREPACK_INTEGRITY_KEYS YARN_UNSAFE_HTTP_WHITELIST`)
	// CertificateVariables name the authorities that TLS trusts.
	CertificateVariables = strings.Fields(`
		SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
		GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO NPM_CONFIG_CAFILE`)
	// pathVariables name something that must then be readable.
	pathVariables = slices.Concat(CertificateVariables, strings.Fields(`
		NPM_CONFIG_NODEDIR GOROOT SDKROOT DEVELOPER_DIR JAVA_HOME ANDROID_HOME DOTNET_ROOT`))
	// registryVariables name something that must then be reachable.
	registryVariables = strings.Fields(`
		GOPROXY GOSUMDB NPM_CONFIG_REGISTRY NPM_CONFIG_@*:REGISTRY PNPM_CONFIG_REGISTRY BUN_CONFIG_REGISTRY
		YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY NPM_CONFIG_DISTURL
		PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL
		CARGO_REGISTRIES_*_INDEX BUNDLE_MIRROR__* MVNW_REPOURL`)
)

func (t *Tools) findVariables() {
	// What `go env -w` stored comes first, so that the environment beats it.
	config, _ := os.UserConfigDir()
	stored := strings.Split(string(read(t.firstPath("$GOENV", filepath.Join("/", config, "go/env")))), "\n")
	for _, entry := range append(stored, os.Environ()...) {
		name, value, _ := strings.Cut(strings.TrimSpace(entry), "=")
		t.Env = append(t.Env, t.variable(name, value)...)
	}
	for _, entry := range t.given {
		if name, value, _ := strings.Cut(entry, "="); listed(registryVariables, name) {
			t.registry(value)
		}
	}
}

// variable gives the entry that carries a variable over, or none.
func (t *Tools) variable(name, value string) []string {
	switch {
	case value == "":
		return nil
	case listed(pathVariables, name):
		value = t.path(value)
	case listed(registryVariables, name):
		value = t.registry(value)
	case !listed(plainVariables, name):
		return nil
	}
	return []string{name + "=" + value}
}

func listed(patterns []string, name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func lastValue(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// CacheEnv moves each tool's downloads and build products into the directory cache.
func (t *Tools) CacheEnv(cache string) []string {
	env := in(cache, "XDG_CACHE_HOME=xdg", "GOPATH=go", "GOMODCACHE=go/pkg/mod", "GOCACHE=go-build",
		"npm_config_cache=npm", "COREPACK_HOME=corepack", "PNPM_HOME=pnpm", "pnpm_config_store_dir=pnpm/store",
		"YARN_CACHE_FOLDER=yarn", "YARN_GLOBAL_FOLDER=yarn-global",
		"CARGO_HOME=cargo", "CARGO_BUILD_BUILD_DIR=cargo-build", "PIP_CACHE_DIR=pip", "UV_CACHE_DIR=uv", "GRADLE_USER_HOME=gradle",
		"BUNDLE_PATH=bundle")
	return append(env, "npm_config_update_notifier=false", "npm_config_audit=false",
		"MAVEN_OPTS=-Duser.home="+filepath.Join(cache, "home"), // Java does not read HOME
		// The first lets rm -r remove the module cache. The second keeps a result
		// that Go cached on the base from standing for a branch.
		"GOFLAGS="+strings.TrimSpace("-modcacherw -count=1 "+lastValue(t.Env, "GOFLAGS")))
}

// PreferCache keeps a package manager from asking whether there are newer
// versions. It is for dependencies that the cache was filled with.
const PreferCache = "npm_config_prefer_offline=true"

// AliasEnv is for a cache that also has a name which is the same for every
// ticket. Go and Cargo compile a dependency anew whenever its path changes.
func AliasEnv(alias string) []string {
	return in(alias, "GOMODCACHE=go/pkg/mod", "CARGO_HOME=cargo", "CARGO_BUILD_BUILD_DIR=cargo-build-aliased")
}

func in(dir string, entries ...string) (env []string) {
	for _, entry := range entries {
		name, below, _ := strings.Cut(entry, "=")
		env = append(env, name+"="+filepath.Join(dir, below))
	}
	return env
}

// ProxyEnv sends every tool through an HTTP proxy, except to loopback.
func ProxyEnv(host, port string) (env []string) {
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		env = append(env, name+"=http://"+host+":"+port)
	}
	java := strings.NewReplacer("HOST", host, "PORT", port).Replace(
		"-Dhttp.proxyHost=HOST -Dhttp.proxyPort=PORT -Dhttps.proxyHost=HOST -Dhttps.proxyPort=PORT -Daether.connector.http.useSystemProperties=true")
	const loopback = "localhost,127.0.0.1,::1"
	return append(env, "NO_PROXY="+loopback, "no_proxy="+loopback, "NODE_USE_ENV_PROXY=1", "JAVA_TOOL_OPTIONS="+java)
}
