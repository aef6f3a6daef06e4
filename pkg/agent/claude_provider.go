package agent

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// The variables that are carried over from Claude Code's settings.
var (
	// cloudVariables may also be the application's, with other values.
	cloudVariables  = strings.Fields("AWS_* AZURE_* GOOGLE_* GCLOUD_* CLOUDSDK_* CLOUD_ML_REGION VERTEX_REGION_*")
	claudeVariables = strings.Fields(`ANTHROPIC_* CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*_AUTH CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_CLIENT_*
		CLAUDE_CODE_API_KEY_HELPER_TTL_MS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_MAX_OUTPUT_TOKENS DISABLE_PROMPT_CACHING`)
	// networkVariables are not withheld from commands, for which the sandbox sets its own.
	networkVariables = strings.Fields("HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy NODE_EXTRA_CA_CERTS")
)

// claudeLogin is the keys of settings.json that sign in to a provider, or name its models.
type claudeLogin struct {
	KeyHelper  string            `json:"apiKeyHelper,omitempty"`
	AWSRefresh string            `json:"awsAuthRefresh,omitempty"`
	AWSExport  string            `json:"awsCredentialExport,omitempty"`
	GCPRefresh string            `json:"gcpAuthRefresh,omitempty"`
	Models     map[string]string `json:"modelOverrides,omitempty"`
}

// claudeProvider is what the operator's settings.json says of the provider.
type claudeProvider struct {
	login        claudeLogin
	env, network []string // NAME=value
}

func readClaudeProvider(req Request) (p claudeProvider, err error) {
	var settings struct {
		claudeLogin
		Env map[string]json.RawMessage
	}
	if err := readSettings(filepath.Join(req.settingsDir(claude().Info, ".claude"), "settings.json"), json.Unmarshal, &settings); err != nil {
		return p, err
	}
	p.login = settings.claudeLogin
	// The CLI runs these unconfined in the worktree, where a relative path would be the branch's code.
	for _, command := range []*string{&p.login.KeyHelper, &p.login.AWSRefresh, &p.login.AWSExport, &p.login.GCPRefresh} {
		if *command != "" {
			*command = "cd || exit; " + *command
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
		value := string(settings.Env[name]) // a number or a boolean stands as it is written
		_ = json.Unmarshal(settings.Env[name], &value)
		switch entry := name + "=" + value; {
		case hasName(entry, claudeVariables), hasName(entry, cloudVariables):
			p.env = append(p.env, entry)
		case hasName(entry, networkVariables):
			p.network = append(p.network, entry)
		}
	}
	return p, nil
}

// apply passes the provider's variables to the CLI, below those that req passes itself. It gives the
// application's variables that the CLI would take for its cloud's login, which only commands may get.
func (p claudeProvider) apply(req *Request) (forCommands []string) {
	passed := req.passedEnv()
	req.PassEnv = slices.Concat(p.env, req.PassEnv)
	usesCloud := slices.ContainsFunc(req.PassEnv, func(entry string) bool {
		return strings.HasPrefix(entry, "CLAUDE_CODE_USE_") || hasName(entry, cloudVariables)
	})
	for _, entry := range req.Box.Env {
		if name, _, _ := strings.Cut(entry, "="); usesCloud && hasName(entry, cloudVariables) && passed[name] == "" {
			forCommands = append(forCommands, entry)
		}
	}
	return forCommands
}

// environ is the CLI's further variables: the provider's, over blanks for those of forCommands.
func (p claudeProvider) environ(forCommands []string) (env []string) {
	for _, entry := range forCommands {
		name, _, _ := strings.Cut(entry, "=")
		env = append(env, name+"=")
	}
	return slices.Concat(env, p.network, p.env)
}
