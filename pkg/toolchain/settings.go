package toolchain

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/ini.v1"
)

// findSettings copies what says where packages come from. Of several files the
// later wins, as it does for the tool. One that the tool could not read gives nothing.
func (t *Tools) findSettings() {
	node, _ := exec.LookPath("node")
	t.npm("/etc/npmrc", filepath.Join("/", node, "../../etc/npmrc"), t.firstPath("$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.npmrc"),
		t.config("pnpm/rc"), t.inCheckout(".npmrc"))
	// pnpm would otherwise keep its store in the worktree, which is a mount of its own.
	for _, file := range []string{"home/.config/pnpm/rc", "home/Library/Preferences/pnpm/rc"} {
		t.appendLine(file, "store-dir=${PNPM_HOME}/store")
	}
	t.yarnClassic(t.firstPath("~/.yarnrc"), t.inCheckout(".yarnrc"))
	t.yarn(t.firstPath("~/.yarnrc.yml"), t.inCheckout(".yarnrc.yml"))
	t.pip("/etc/pip.conf", t.firstPath("~/.pip/pip.conf"), t.firstPath("~/Library/Application Support/pip/pip.conf"), t.config("pip/pip.conf"), t.firstPath("$PIP_CONFIG_FILE"))
	t.maven(t.firstPath("~/.m2/settings.xml"))
	t.bundler(t.firstPath("~/.bundle/config"), t.inCheckout(".bundle/config"))
	copyTOML(t, "cargo/config.toml", (*cargoSettings).note, t.firstPath("$CARGO_HOME/config.toml", "~/.cargo/config.toml"))
	copyTOML(t, "home/.config/uv/uv.toml", (*uvSettings).note, t.config("uv/uv.toml"))
	copyTOML(t, "home/.config/mise/config.toml", func(*miseSettings, *Tools) {}, t.firstPath("$MISE_GLOBAL_CONFIG_FILE", t.config("mise/config.toml")))
	t.projectSources()
}

// findRegistriesOf notes the hosts that a subproject's own settings name. The worktree has those files.
func (t *Tools) findRegistriesOf(dir string) {
	sub := Tools{Files: map[string][]byte{}, checkout: t.inCheckout(dir), given: t.given, real: t.real}
	sub.npm(sub.inCheckout(".npmrc"))
	sub.yarnClassic(sub.inCheckout(".yarnrc"))
	sub.yarn(sub.inCheckout(".yarnrc.yml"))
	sub.projectSources()
	t.Registries = append(t.Registries, sub.Registries...)
}

// projectSources needs only the hosts, since the worktree has the files.
func (t *Tools) projectSources() {
	copyTOML(t, "", (*cargoSettings).note, t.inCheckout(".cargo/config.toml"))
	copyTOML(t, "", (*pyproject).note, t.inCheckout("pyproject.toml"))
}

func (t *Tools) config(name string) string {
	return t.firstPath("$XDG_CONFIG_HOME/"+name, "~/.config/"+name)
}

func (t *Tools) inCheckout(name string) string {
	if t.checkout == "" {
		return ""
	}
	return filepath.Join(t.checkout, name)
}

// read gives nil for a file that is not there.
func read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data
}

func readINI(path string) *ini.File {
	options := ini.LoadOptions{KeyValueDelimiters: "=", SkipUnrecognizableLines: true, SpaceBeforeInlineComment: true, AllowPythonMultilineValues: true}
	if file, err := ini.LoadSources(options, read(path)); err == nil {
		return file
	}
	return ini.Empty()
}

func (t *Tools) appendLine(file, format string, args ...any) {
	t.Files[file] = fmt.Appendf(t.Files[file], format+"\n", args...)
}

// npmSource matches the keys that say where packages or their binaries come from.
var npmSource = regexp.MustCompile(`(?i)^(@[^/]+:)?registry$|^[\w-]*(mirror|binary_site|disturl)$`)

func (t *Tools) npm(paths ...string) {
	for _, path := range paths {
		for _, key := range readINI(path).Section("").Keys() {
			name, value := key.Name(), key.Value()
			isSwitch := value == "true" || value == "false"
			switch {
			case npmSource.MatchString(name):
				value = t.registry(value)
			case name == "cafile", name == "nodedir":
				value = t.path(value)
			case t.isGiven(value):
			case isSwitch && path != t.inCheckout(".npmrc"): // a branch may change the project's own
			default:
				continue
			}
			t.appendLine("home/.npmrc", "%s=%s", name, value)
		}
	}
}

func (t *Tools) yarnClassic(paths ...string) {
	for _, path := range paths {
		for line := range strings.Lines(strings.ReplaceAll(string(read(path)), `"`, "")) {
			if words := strings.Fields(line); len(words) == 2 && npmSource.MatchString(words[0]) {
				t.appendLine("home/.yarnrc", "%q %q", words[0], t.registry(words[1]))
			}
		}
	}
}

type yarnRegistry struct {
	Server string `yaml:"npmRegistryServer,omitempty"`
	Token  string `yaml:"npmAuthToken,omitempty"`
}

func (t *Tools) yarn(paths ...string) {
	var settings struct {
		yarnRegistry `yaml:",inline"`
		Scopes       map[string]*yarnRegistry `yaml:"npmScopes,omitempty"`
		PlainHTTP    []string                 `yaml:"unsafeHttpWhitelist,omitempty"`
		Certificates string                   `yaml:"httpsCaFilePath,omitempty"`
	}
	for _, path := range paths {
		_ = yaml.Unmarshal(read(path), &settings)
	}
	note := func(r *yarnRegistry) {
		if r == nil {
			return
		}
		r.Server = t.registry(r.Server)
		if !t.isGiven(r.Token) {
			r.Token = ""
		}
	}
	note(&settings.yarnRegistry)
	for _, scope := range settings.Scopes {
		note(scope)
	}
	settings.Certificates = t.path(settings.Certificates)
	if data, _ := yaml.Marshal(settings); string(data) != "{}\n" {
		t.Files["home/.yarnrc.yml"] = data
	}
}

// pip's settings become variables, behind any that the operator has set.
func (t *Tools) pip(paths ...string) {
	var stored []string
	for _, path := range paths {
		file := readINI(path)
		for _, key := range append(file.Section("global").Keys(), file.Section("install").Keys()...) {
			name, value := "PIP_"+strings.ToUpper(strings.ReplaceAll(key.Name(), "-", "_")), strings.Join(strings.Fields(key.Value()), " ")
			stored = append(stored, t.variable(name, value)...)
		}
	}
	t.Env = append(stored, t.Env...)
}

// Bundler's settings are named as its variables are.
func (t *Tools) bundler(paths ...string) {
	for _, path := range paths {
		var settings map[string]string
		_ = yaml.Unmarshal(read(path), &settings)
		for name, value := range settings {
			if strings.HasPrefix(name, "BUNDLE_MIRROR__") {
				t.appendLine("home/.bundle/config", "%s: %q", name, t.registry(value))
			}
		}
	}
}

func (t *Tools) maven(path string) {
	var settings struct {
		XMLName xml.Name `xml:"settings"`
		Mirrors []struct {
			ID  string `xml:"id"`
			Of  string `xml:"mirrorOf"`
			URL string `xml:"url"`
		} `xml:"mirrors>mirror"`
	}
	_ = xml.NewDecoder(bytes.NewReader(read(path))).Decode(&settings)
	if len(settings.Mirrors) == 0 {
		return
	}
	for i, mirror := range settings.Mirrors {
		settings.Mirrors[i].URL = t.registry(mirror.URL)
	}
	t.Files["home/.m2/settings.xml"], _ = xml.Marshal(settings)
}
