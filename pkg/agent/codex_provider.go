package agent

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	gotoml "github.com/pelletier/go-toml/v2"
)

// codexLoginKeys are the keys of config.toml that say where OpenAI's own login is kept and used.
var codexLoginKeys = []string{"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id", "chatgpt_base_url", "openai_base_url"}

// table is TOML that goes back to Codex with whatever keys it has.
type table = map[string]any

// codexProvider is where a run's requests go.
type codexProvider struct {
	settings table
	env      []string // secrets from the settings, which a command line would show to every user
	login    Login    // zero if Codex's stored login is used
}

// readCodexProvider gives the provider of the operator's config.toml, unless req passes a key that is meant for OpenAI.
func readCodexProvider(req Request) (codexProvider, error) {
	var config table
	dir, passed := req.settingsDir(codex().Info, ".codex"), req.passedEnv()
	if err := readSettings(filepath.Join(dir, "config.toml"), gotoml.Unmarshal, &config); err != nil {
		return codexProvider{}, err
	}
	name, _ := config["model_provider"].(string)
	definitions, _ := config["model_providers"].(table)
	definition, _ := definitions[name].(table)
	variable, _ := definition["env_key"].(string)
	if key := codexKey(req); key != "" {
		if isForTheirs := passed[variable] != "" && passed["OPENAI_BASE_URL"] == ""; !isForTheirs {
			return codexByKey(key, cmp.Or(passed["OPENAI_BASE_URL"], "https://api.openai.com/v1")), nil
		}
	}
	if variable != "" && passed[variable] == "" {
		return codexProvider{}, &Failure{Kind: Unauth, Detail: "its provider " + name + " needs " + variable + ": set it, and name it in agents.pass_env"}
	}

	p := codexProvider{settings: table{}}
	p.carry(config, codexLoginKeys...)
	if name == "" || name == "openai" {
		return p, nil
	}
	p.carry(config, "model_provider", "model") // Codex's default model may not exist there
	if definition != nil {
		p.hideSecrets(definition)
		anchorCommand(definition, dir)
		p.settings["model_providers"] = table{name: definition}
	}
	if definition["requires_openai_auth"] != true || definition["env_key"] != nil {
		p.login = Login{"provider", "the account at the provider " + name}
	}
	return p, nil
}

func codexByKey(variable, url string) codexProvider {
	definition := table{"name": "bureau", "wire_api": "responses", "base_url": url, "env_key": variable}
	return codexProvider{settings: table{"model_provider": "bureau", "model_providers": table{"bureau": definition}}, login: codexKeyLogin}
}

func (p *codexProvider) carry(config table, keys ...string) {
	for _, key := range keys {
		if value, isSet := config[key]; isSet {
			p.settings[key] = value
		}
	}
}

// hideSecrets moves a provider's token and headers to variables.
func (p *codexProvider) hideSecrets(definition table) {
	variableFor := func(value any) string {
		name := fmt.Sprint("BUREAU_PROVIDER_KEY_", len(p.env))
		p.env = append(p.env, fmt.Sprint(name, "=", value))
		return name
	}
	if token := definition["experimental_bearer_token"]; token != nil && definition["env_key"] == nil {
		definition["env_key"] = variableFor(token)
	}
	if literal, _ := definition["http_headers"].(table); len(literal) > 0 {
		headers := table{}
		for _, header := range slices.Sorted(maps.Keys(literal)) {
			headers[header] = variableFor(literal[header])
		}
		named, _ := definition["env_http_headers"].(table)
		maps.Copy(headers, named)
		definition["env_http_headers"] = headers
	}
	delete(definition, "experimental_bearer_token")
	delete(definition, "http_headers")
}

// anchorCommand has the command that prints a token run from dir. It is
// unconfined, and in the worktree a relative path would be the branch's code.
func anchorCommand(definition table, dir string) {
	auth, _ := definition["auth"].(table)
	cwd, _ := auth["cwd"].(string)
	if isAnchored := filepath.IsAbs(cwd) || strings.HasPrefix(cwd, "~"); auth != nil && !isAnchored {
		auth["cwd"] = filepath.Join(dir, cwd)
	}
}

// overrides gives the settings as the values of -c.
func (p codexProvider) overrides() (lines []string, err error) {
	for _, key := range slices.Sorted(maps.Keys(p.settings)) {
		var line strings.Builder
		if err := gotoml.NewEncoder(&line).SetTablesInline(true).Encode(table{key: p.settings[key]}); err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimSpace(line.String()))
	}
	return lines, nil
}
