package repo

import (
	"cmp"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/linear"
	"bureau/pkg/sandbox"
)

// AgentRequest holds the settings that every run of an agent CLI shares. The caller adds the prompt.
func AgentRequest(cfg *config.Config, runner string) agent.Request {
	req := agent.Request{
		Runner: runner, Headroom: cfg.Agents.HeadroomWrap, FullAt: float64(cfg.Session.UsageThresholdPct), Box: sandbox.Box{Off: cfg.Agents.Sandbox == "off"},
		Timeout: time.Duration(cfg.Agents.RunTimeoutSeconds) * time.Second,
		Silence: time.Duration(cfg.Agents.SilenceSeconds) * time.Second,
	}
	for _, name := range cfg.Agents.PassEnv {
		if value := cfg.Getenv(name); value != "" {
			req.PassEnv = append(req.PassEnv, name+"="+value)
		}
	}
	return req
}

// MCPServers gives the operator's servers, unless one would be given a login that bureau uses.
// Loading the configuration has already looked for the keys that variables hold.
func (r *Repo) MCPServers() ([]agent.Server, error) {
	servers := r.Config.MCPServers()
	if len(servers) == 0 {
		return nil, nil
	}
	token, _ := github.Token(r.origin.Host, r.Config.GitHubToken) // without one there is nothing to guard
	err := r.Config.GuardMCPServers("GitHub login", token.Reveal())
	loginFile := LoginPath(r.Config)
	for _, secret := range append(linear.StoredSecrets(loginFile), loginFile) {
		err = cmp.Or(err, r.Config.GuardMCPServers("Linear login", secret))
	}
	if err != nil {
		return nil, fault.BadConfig.Wrap(err)
	}
	return servers, nil
}
