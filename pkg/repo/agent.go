package repo

import (
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/config"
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
