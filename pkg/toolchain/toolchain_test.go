package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// find looks at a home that holds these files, with no other variables than env.
func find(t *testing.T, files map[string]string, env ...string) (Tools, string) {
	home := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	for _, entry := range append(env, "HOME="+home) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Find(home+"/checkout", []string{"GIVEN=x"}), home
}

func TestRegistriesCarryOverWithoutTheirTokens(t *testing.T) {
	for name, c := range map[string]struct{ content, host, kept string }{
		".npmrc": {
			"; a comment\n@corp:registry = \"https://me:planted@npm.test/a/\"\n//npm.test/:_authToken=planted\n_auth=planted\nproxy=http://me:planted@proxy.test\n" +
				"//npm.test/a/:_authToken=${GIVEN}\n//b.test/:_authToken=${planted}\ninit-author-url=https://planted.test\nlegacy-peer-deps=true",
			"npm.test:443", "@corp:registry=https://npm.test/a/\n//npm.test/a/:_authToken=${GIVEN}\nlegacy-peer-deps=true\n",
		},
		"checkout/.npmrc":      {"registry=http://10.0.0.5:4873/?token=planted\nplanted=true", "10.0.0.5:4873", "registry=http://10.0.0.5:4873/\n"},
		".yarnrc":              {"\"@corp:registry\" \"https://npm.test\"\n_authToken planted", "npm.test:443", `"@corp:registry" "https://npm.test"`},
		".yarnrc.yml":          {"npmAuthToken: planted\nnpmScopes:\n  corp:\n    npmRegistryServer: https://npm.test\n    npmAuthIdent: planted\n  empty:", "npm.test:443", "npmRegistryServer: https://npm.test"},
		".config/go/env":       {"GOPROXY=https://me:pl@planted@go.test,direct\nGOAUTH=planted", "go.test:443", "GOPROXY=https://go.test,direct"},
		".config/pip/pip.conf": {"[global]\nindex-url = https://planted@pypi.test/simple\nproxy = planted", "pypi.test:443", "PIP_INDEX_URL=https://pypi.test/simple"},
		".config/uv/uv.toml":   {"[[index]]\nurl = 'https://me:planted@pypi.test'\ndefault = true", "pypi.test:443", "url = 'https://pypi.test'"},
		".cargo/config.toml":   {"[registries.corp]\nindex = 'sparse+https://crates.test/'\ntoken = 'planted'\n[env]\nA = 'planted'", "crates.test:443", "index = 'sparse+https://crates.test/'"},
		".bundle/config":       {"BUNDLE_MIRROR__ALL: https://gems.test\nBUNDLE_GEMS__TEST: me:planted", "gems.test:443", `BUNDLE_MIRROR__ALL: "https://gems.test"`},
		".m2/settings.xml": {
			`<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><servers><server><password>planted</password></server></servers>` +
				"<mirrors><mirror><id>a</id><mirrorOf>*</mirrorOf><url>http://maven.test</url></mirror></mirrors></settings>",
			"maven.test:80", "<url>http://maven.test</url>",
		},
	} {
		for form, content := range map[string]string{"clean": c.content, "from Windows": "\ufeff" + strings.ReplaceAll(c.content, "\n", "\r\n")} {
			t.Run(name+" "+form, func(t *testing.T) {
				tools, _ := find(t, map[string]string{name: content})
				carried := fmt.Sprintf("%s %s", tools.Files, tools.Env)
				if !slices.Equal(tools.Registries, []string{c.host}) || !strings.Contains(carried, c.kept) || strings.Contains(carried, "planted") {
					t.Errorf("registries %q, and carried over:\n%s", tools.Registries, carried)
				}
			})
		}
	}
}

func TestVariablesCarryOverWithoutTheirTokens(t *testing.T) {
	tools, _ := find(t, nil, "npm_config_registry=http://me:planted@npm.test:81", "PIP_INDEX_URL=https://me:planted/x@pypi.test", "NPM_TOKEN=planted",
		"GOPROXY=me:planted@go.test,direct", "CARGO_REGISTRIES_A_INDEX=ssh://me:planted@git.test/a", "UV_INDEX=https://planted/x@pypi.test",
		"UV_INDEX_URL=https://me:planted,x|y@go.test/", "BUN_CONFIG_REGISTRY=https://feeds.test/feed@Release/npm/",
		"HOST=yarn.test", "YARN_REGISTRY=https://${HOST}/${NPM_TOKEN}/", "SSL_CERT_FILE=/certs/a.pem")
	carried := slices.Contains(tools.Env, "npm_config_registry=http://npm.test:81") && slices.Equal(tools.Registries, []string{"feeds.test:443", "go.test:443", "npm.test:81", "yarn.test:443"})
	if !carried || !slices.Contains(tools.Paths, "/certs/a.pem") || strings.Contains(fmt.Sprint(tools), "planted") {
		t.Errorf("%+v", tools)
	}
}

func TestManagersAndTheirDownloadsAreShownWithoutTheirSettings(t *testing.T) {
	shown := strings.Fields(`.nvm/versions/node/v22/bin/node .nvm/nvm.sh .local/share/mise/installs/go/1/bin/go .asdf/shims/ruby .tool-versions
		.pyenv/versions/3/bin/python .rustup/toolchains/stable/bin/cargo .volta/tools/image/node/22/bin/node
		.cache/node/corepack/v1/pnpm/10.0.0/bin/pnpm.cjs go/pkg/mod/golang.org/toolchain@v0.0.1-go1.30.0/bin/go`)
	hidden := strings.Fields(`.nvm/versions/node/v22/etc/npmrc .config/mise/config.toml .volta/log/a .cargo/credentials.toml
		.cache/huggingface/token go/pkg/mod/corp.test/private@v1/a.go .npm/_cacache/a`)
	files := map[string]string{}
	for _, name := range append(shown, hidden...) {
		files[name] = "[tools]\nnode = '22'\n[env]\nKEY = 'planted'"
	}
	tools, home := find(t, files)
	for name := range files {
		covers := func(path string) bool {
			return strings.HasPrefix(filepath.Join(home, name)+"/", path+"/") && path != ""
		}
		if got := slices.ContainsFunc(tools.Paths, covers) && !slices.ContainsFunc(tools.Private, covers); got != slices.Contains(shown, name) {
			t.Errorf("%s is shown: %v", name, got)
		}
	}
	if mise := string(tools.Files["home/.config/mise/config.toml"]); mise != "[tools]\nnode = '22'\n" {
		t.Errorf("mise's settings: %q", mise)
	}
}
