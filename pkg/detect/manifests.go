package detect

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"
	"gopkg.in/ini.v1"
)

// A manifest is a file that mixes dependencies with rules for tests, checks or
// setup. It is read as a list of settings. Every setting is such a rule unless
// it is known not to be, so a tool that keeps its configuration there is covered unnamed.
type manifest struct {
	names     string // as endsLike takes them
	isPackage bool   // it makes its directory a package
	settings  func(content string) ([]string, error)
	free      string // matches the settings that may change at will
	growing   string // matches those that may be added, but not removed
}

const (
	// A version on its own, as a property or a pin gives it.
	version = `["']?v?\d+(\.[\w-]+)+["']?`
	// What describes a package to its users.
	metadata = `version|description|keywords|authors?|maintainers|contributors|license|homepage|repository|readme|documentation|categories|bugs|funding`
)

var manifests = []manifest{
	{
		names: "package.json", isPackage: true, settings: keys(json.Unmarshal),
		free: `^/(` + metadata + `|(dev|peer|optional|bundled?)?[dD]ependencies(Meta)?|overrides|resolutions|pnpm/overrides|(workspaces/)?catalogs?` +
			`|engines|private|publishConfig|files|main|module|browser|types|typings|exports|bin|sideEffects)[/=]|^/packageManager=\w+@\d[\w.+-]*$`,
		growing: `^/workspaces(/packages)?=[^!]`,
	},
	{names: "pnpm-workspace.yaml", settings: keys(fromYAML), free: `^/(catalogs?|overrides)/`, growing: `^/packages=[^!]`},
	{names: "{ts,js}config*.json", settings: keys(fromJSONC), growing: `^/(references=|compilerOptions/(paths/|types=))`},
	{names: "deno.json{,c}", isPackage: true, settings: keys(fromJSONC), free: `^/(version|imports|exports)[/=]`, growing: `^/workspace=`},
	{names: "composer.json", isPackage: true, settings: keys(json.Unmarshal), free: `^/(` + metadata + `|require|require-dev|suggest|autoload)[/=]`},
	{
		names: "pyproject.toml", isPackage: true, settings: keys(toml.Unmarshal),
		free: `^/(project|tool/poetry)/(` + metadata + `|urls|classifiers|requires-python|scripts|extras|group|(optional-|dev-)?dependencies)[/=]` +
			`|^/(dependency-groups|build-system/requires|tool/(uv|pdm)/(dev-dependencies|constraint-dependencies|sources)|tool/hatch/envs/[^/]+/dependencies)[/=]`,
		growing: `^/tool/uv/workspace/members=`,
	},
	{names: "setup.cfg", isPackage: true, settings: iniKeys, free: `^/(metadata/|options/(\w+_requires?)=|options\.extras_require/)`},
	{
		names: "cargo.toml", isPackage: true, settings: keys(toml.Unmarshal),
		free:    `^/(workspace/|target/.+/)?(dev-|build-)?dependencies/|^/(workspace/)?package/(` + metadata + `|rust-version)[/=]`,
		growing: `^/(workspace/(default-)?members=|features/)`,
	},
	{names: "{,.}mise.toml", settings: keys(toml.Unmarshal), free: `^/tools/`},
	// A new go.mod in an old directory hides that directory from `go test ./...`.
	{names: "go.mod", isPackage: true, settings: lines, free: `^(require|tool|go|toolchain|replace|exclude|retract)\b|^(\)|//)| v\d|^[\w-]+\.[\w.-]+/`},
	{names: "go.work", settings: lines, free: `^(go |toolchain |use \($|\)|//)`, growing: `^\.`},
	{names: "setup.py", isPackage: true, settings: lines, free: `^(version|\w+_requires?)\s*=\s*[^()]*$|^["'][\w.\[\],-]+\s*([<>=~!;][^()]*)?["'],?$|^\],?$`},
	{names: "gemfile", isPackage: true, settings: lines, free: `^(gem|ruby|group) |^(end$|#)`},
	{names: "mix.exs", isPackage: true, settings: lines, free: `^\{:\w+, |^(@?version|#)`},
	{
		names: "{build,settings}.gradle{,.kts} gradle.properties", isPackage: true, settings: lines,
		free:    `^(\w*([iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly|[pP]rocessor)|classpath|kapt|ksp)[ (]|^(dependencies \{|\}|//.*|#.*)$|(?i:version)\w*\s*=?\s*` + version + `$`,
		growing: `^include\b`,
	},
	{
		names: "pom.xml *.{cs,fs}proj directory.*.{props,targets}", isPackage: true, settings: xmlElements,
		free: `/(dependency|PackageReference|PackageVersion|ProjectReference)\b|(?i:version)=` + version + `$`, growing: `/modules/module=`,
	},
}

func manifestOf(file string) (manifest, bool) {
	if i := slices.IndexFunc(manifests, func(m manifest) bool { return endsLike(file, m.names) }); i >= 0 {
		return manifests[i], true
	}
	return manifest{}, false
}

// sameRules reports whether two versions of the manifest differ only in ways
// that need nobody's approval. One that cannot be read differs.
func (m manifest) sameRules(before, after string) bool {
	old, oldErr := m.rules(before)
	next, nextErr := m.rules(after)
	cutShort := len(before) >= maxRead-3 || len(after) >= maxRead-3
	if oldErr != nil || nextErr != nil || cutShort {
		return false
	}
	mayBeAdded := matcher(m.growing)
	next = slices.DeleteFunc(next, func(rule string) bool { return mayBeAdded(rule) && !slices.Contains(old, rule) })
	return slices.Equal(old, next)
}

func (m manifest) rules(content string) ([]string, error) {
	if content == "" {
		return nil, nil
	}
	settings, err := m.settings(content)
	return slices.DeleteFunc(settings, matcher(m.free)), err
}

func matcher(expr string) func(string) bool {
	if expr == "" {
		return func(string) bool { return false }
	}
	return regexp.MustCompile(expr).MatchString
}

// keys reads a document as settings of the form "/table/key=value", one for each item of a list.
func keys(decode func([]byte, any) error) func(string) ([]string, error) {
	return func(content string) ([]string, error) {
		var document any
		err := decode([]byte(content), &document)
		return flatten("", document), err
	}
}

func flatten(prefix string, value any) (settings []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			settings = append(settings, flatten(prefix+"/"+key, value[key])...)
		}
	case []any:
		for _, item := range value {
			settings = append(settings, fmt.Sprint(prefix, "=", item))
		}
		if len(value) == 0 {
			settings = []string{prefix + "=[]"}
		}
	default:
		settings = []string{fmt.Sprint(prefix, "=", value)}
	}
	return settings
}

func fromYAML(data []byte, into any) error { return yaml.Unmarshal(data, into) }

func fromJSONC(data []byte, into any) error {
	data, err := hujson.Standardize(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func iniKeys(content string) (settings []string, err error) {
	file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true}, []byte(content))
	if err != nil {
		return nil, err
	}
	for _, section := range file.Sections() {
		for _, key := range section.Keys() {
			settings = append(settings, "/"+section.Name()+"/"+key.Name()+"="+key.Value())
		}
	}
	return settings, nil
}

// lines is for a manifest that is a program. Each line that is not blank is a setting.
func lines(content string) (settings []string, err error) {
	for line := range strings.Lines(content) {
		// "use ./a" in a go.work is the same as "./a" in its list.
		if line = strings.TrimSpace(line); line != "" {
			settings = append(settings, strings.Replace(line, "use .", ".", 1))
		}
	}
	return settings, nil
}

// xmlElements gives each text and attribute as a setting, after the path of its element.
func xmlElements(content string) (settings []string, err error) {
	decoder, element := xml.NewDecoder(strings.NewReader(content)), "/"
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return settings, nil
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			element = path.Join(element, token.Name.Local)
			for _, attr := range token.Attr {
				settings = append(settings, element+"@"+attr.Name.Local+"="+attr.Value)
			}
		case xml.EndElement:
			element = path.Dir(element)
		case xml.CharData:
			if words := strings.TrimSpace(string(token)); words != "" {
				settings = append(settings, element+"="+words)
			}
		}
	}
}
