package config

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/agent"
	"bureau/pkg/text"
)

// MCPServers gives the operator's servers with their variables looked up, in the order of their names.
func (c *Config) MCPServers() (servers []agent.Server) {
	for _, name := range slices.Sorted(maps.Keys(c.Agents.MCPServers)) {
		chosen := c.Agents.MCPServers[name]
		s := agent.Server{Name: name, ReadOnly: chosen.ReadOnly, URL: chosen.URL}
		if chosen.Command != "" {
			for _, word := range append([]string{chosen.Command}, chosen.Args...) {
				s.Command = append(s.Command, c.fromCheckout(word))
			}
		}
		for _, entry := range chosen.Env {
			if variable, value := c.resolve(entry); value != "" {
				s.Env = append(s.Env, variable+"="+value)
			}
		}
		if token := strings.TrimSpace(c.Getenv(chosen.TokenEnv)); token != "" {
			s.Header, s.HeaderValue = cmp.Or(chosen.TokenHeader, "Authorization"), text.NewSecret(token).Reveal()
			if chosen.TokenHeader == "" {
				s.HeaderValue = "Bearer " + token
			}
		}
		servers = append(servers, s)
	}
	return servers
}

// fromCheckout makes ./path mean the operator's checkout, which no branch can change.
func (c *Config) fromCheckout(word string) string {
	if strings.HasPrefix(word, "./") {
		return filepath.Join(c.Root, word)
	}
	return word
}

// MCPFiles lists the checkout's files that the servers' commands name. They run unconfined once the checkout has them.
func (c *Config) MCPFiles() (files []string) {
	for _, s := range c.MCPServers() {
		for _, word := range s.Command {
			if file, isInside := strings.CutPrefix(word, c.Root+"/"); isInside && isFile(word) {
				files = append(files, file)
			}
		}
	}
	return files
}

// MCPVariables lists the variables that the servers name, as NAME or NAME=value.
func (c *Config) MCPVariables() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(c.Agents.MCPServers)) {
		s := c.Agents.MCPServers[name]
		if entries = append(entries, s.Env...); s.TokenEnv != "" {
			entries = append(entries, s.TokenEnv)
		}
	}
	return entries
}

// GuardMCPServers refuses a server that would be given this key of bureau's, however it is written.
func (c *Config) GuardMCPServers(key, secret string) error {
	for _, s := range c.MCPServers() {
		isGiven := func(word string) bool {
			_, value, _ := strings.Cut(word, "=")
			return holdsSecret(word, secret) || holdsSecret(value, secret)
		}
		if slices.ContainsFunc(slices.Concat(s.Command, s.Env, []string{s.URL, s.HeaderValue}), isGiven) {
			return fmt.Errorf("%s: agents.mcp_servers.%s would be given bureau's own %s; give it a key of its own", c.Path, s.Name, key)
		}
	}
	return nil
}

var serverName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

func (c *Config) checkMCPServers() error {
	for _, s := range c.MCPServers() {
		chosen, problem := c.Agents.MCPServers[s.Name], ""
		namesEnvFile := slices.ContainsFunc(s.Command, func(word string) bool {
			if _, value, isFlag := strings.Cut(word, "="); isFlag {
				word = value
			}
			return filepath.IsAbs(word) && (sameFile(word, c.EnvPath()) || sameFile(word, c.checkoutEnvPath()))
		})
		switch {
		case !serverName.MatchString(s.Name):
			problem = "must be named with letters, digits, - and _"
		case (chosen.Command == "") == (chosen.URL == ""):
			problem = "must have either a command or a url"
		case chosen.URL != "" && len(chosen.Args)+len(chosen.Env) > 0:
			problem = "has a url, so it takes token_env in place of args and env"
		case chosen.Command != "" && chosen.TokenEnv != "":
			problem = "has a command, so it takes env in place of token_env"
		case namesEnvFile:
			problem = "would be given .env, which may hold bureau's keys; list the variables that it needs in its env"
		}
		if problem != "" {
			return fmt.Errorf("%s: agents.mcp_servers.%s %s", c.Path, text.Line(s.Name, 60), problem)
		}
	}
	for _, credential := range c.credentials() {
		for _, secret := range []string{c.Getenv(credential), c.dotenv[credential].value, c.checkoutEnv[credential].value} {
			if err := c.GuardMCPServers(credential, secret); err != nil {
				return err
			}
		}
	}
	return nil
}
