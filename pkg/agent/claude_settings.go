package agent

import (
	"encoding/json"
	"maps"
	"runtime"
	"slices"

	"bureau/pkg/sandbox"
)

// claudeSettings is the JSON for --settings, which has Claude Code's own sandbox enforce the view.
func claudeSettings(req Request, view sandbox.View, temp string, login claudeLogin) []byte {
	type variable struct {
		Name string `json:"name"`
		Mode string `json:"mode"`
	}
	var s struct {
		claudeLogin
		Permissions struct {
			Deny []string `json:"deny,omitempty"`
		} `json:"permissions"`
		Sandbox struct {
			Enabled     bool `json:"enabled"`
			Required    bool `json:"failIfUnavailable"`
			Unsandboxed bool `json:"allowUnsandboxedCommands"`
			Filesystem  struct {
				DenyRead   []string `json:"denyRead,omitempty"`
				AllowRead  []string `json:"allowRead,omitempty"`
				AllowWrite []string `json:"allowWrite,omitempty"`
				DenyWrite  []string `json:"denyWrite,omitempty"`
			} `json:"filesystem"`
			Network struct {
				Domains      []string `json:"allowedDomains"`
				LocalBinding bool     `json:"allowLocalBinding"`
				AllSockets   bool     `json:"allowAllUnixSockets,omitempty"`
				Sockets      []string `json:"allowUnixSockets,omitempty"`
			} `json:"network"`
			Credentials struct {
				Variables []variable `json:"envVars,omitempty"`
			} `json:"credentials"`
		} `json:"sandbox"`
		Attribution struct {
			Commit string `json:"commit"`
			PR     string `json:"pr"`
		} `json:"attribution"`
	}
	s.claudeLogin = login
	box, files := &s.Sandbox, &s.Sandbox.Filesystem
	box.Enabled, box.Required = !req.Box.Off, !req.Box.Off
	box.Network.Domains, box.Network.LocalBinding = append([]string{}, req.Box.Reachable()...), true
	// Tools such as tsx talk to themselves through Unix sockets. On Linux none of the host's is in view, and
	// the filter that would refuse them all needs a nested namespace, which Ubuntu denies. macOS goes by path.
	if runtime.GOOS == "linux" {
		box.Network.AllSockets = true
	} else {
		box.Network.Sockets = append(view.Writable(), temp)
	}
	for _, name := range slices.Sorted(maps.Keys(req.passedEnv())) {
		box.Credentials.Variables = append(box.Credentials.Variables, variable{name, "deny"})
	}
	s.Permissions.Deny = append(claudeDenials(req), req.DisallowedTools...)
	for _, dir := range req.Box.Readable {
		s.Permissions.Deny = append(s.Permissions.Deny, "Edit(/"+dir+"/**)")
	}
	// A Read deny rule allows no exception, so only the sandbox is told. The
	// sockets of the CLI's network proxy are in temp.
	files.DenyRead, files.AllowRead = []string{"/"}, []string{temp}
	for _, rule := range view.Rules {
		switch rule.Access {
		case sandbox.Deny:
			files.DenyRead = append(files.DenyRead, rule.Path)
		case sandbox.Read:
			files.AllowRead = append(files.AllowRead, rule.Path)
		case sandbox.Write:
			files.AllowRead, files.AllowWrite = append(files.AllowRead, rule.Path), append(files.AllowWrite, rule.Path)
		}
	}
	if req.ReadOnly {
		files.DenyWrite = []string{req.Box.Dir}
	}
	data, _ := json.Marshal(s)
	return data
}
