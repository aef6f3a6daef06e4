package config

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bureau/pkg/text"
)

// registerSecrets gives text.Redact every secret value that a test or an agent might print.
func (c *Config) registerSecrets() {
	for _, entry := range append(os.Environ(), c.RepoEnv()...) {
		name, value, _ := strings.Cut(entry, "=")
		text.LearnVariable(name, value)
	}
	for _, entry := range c.MCPVariables() {
		text.LearnVariable(c.resolve(entry))
	}
	for _, file := range []dotenv{c.dotenv, c.checkoutEnv} {
		for name, variable := range file {
			text.LearnVariable(name, variable.value)
			text.LearnVariable(name, variable.unexpanded)
		}
		for _, name := range c.credentials() {
			text.NewNamedSecret(name, os.Getenv(name))
			text.NewNamedSecret(name, file[name].value)
			text.NewNamedSecret(name, file[name].unexpanded)
		}
	}
	text.NewSecret(c.HeartbeatURL)
}

// credentials lists the variables that hold bureau's own keys, which no agent or test may see.
func (c *Config) credentials() (names []string) {
	for _, k := range envKeys() {
		if k.isCredential() {
			names = append(names, k.env...)
		}
	}
	for _, profile := range c.ServiceProfiles {
		if profile.GitHubTokenEnv != "" {
			names = append(names, profile.GitHubTokenEnv)
		}
	}
	return names
}

// guardCredentials refuses every setting that would pass a credential to the branch's code.
func (c *Config) guardCredentials() error {
	credentials := c.credentials()
	for _, list := range []struct {
		key     string
		entries []string
	}{{"repo.env", c.Repo.Env}, {"agents.pass_env", c.Agents.PassEnv}, {"agents.mcp_servers", c.MCPVariables()}} {
		for _, entry := range list.entries {
			name, value := c.resolve(entry)
			for _, credential := range credentials {
				if strings.EqualFold(name, credential) || holdsSecret(value, c.Getenv(credential)) {
					return fmt.Errorf("%s: %s in %s would give bureau's own %s to the agent; remove it", c.Path, name, list.key, credential)
				}
			}
		}
	}
	return cmp.Or(c.guardKeyFile(c.EnvPath(), c.dotenv), c.guardKeyFile(c.checkoutEnvPath(), c.checkoutEnv))
}

// holdsSecret reports whether the value has the secret in it, however each is spelled.
func holdsSecret(value, secret string) bool {
	all := strings.Join(spellings(value), "\n")
	return slices.ContainsFunc(spellings(secret), func(spelling string) bool {
		return len(spelling) >= 8 && strings.Contains(all, spelling) // a shorter one could match by chance
	})
}

// spellings is a value as it stands and as it may be meant, since a private key is often in base64 or on one line.
func spellings(value string) []string {
	value = strings.TrimSpace(value)
	all := []string{value, strings.TrimSpace(strings.ReplaceAll(value, `\n`, "\n"))}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		all = append(all, strings.TrimSpace(string(decoded)))
	}
	return all
}

// guardKeyFile refuses to copy a file that holds a credential.
func (c *Config) guardKeyFile(path string, variables dotenv) error {
	credentials := c.credentials()
	first := slices.IndexFunc(credentials, func(name string) bool { return variables[name].isSet() })
	if first < 0 {
		return nil
	}
	name, _ := filepath.Rel(c.Root, path)
	for _, file := range c.Repo.CopyFiles {
		if doublestar.MatchUnvalidated(file, name) || sameFile(filepath.Join(c.Root, file), path) {
			return fmt.Errorf("%s: %s in repo.copy_files would give the agent %s, which holds %s; copy a file such as .env.test, or list names in repo.env", c.Path, file, name, credentials[first])
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}
