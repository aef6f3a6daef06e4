package toolchain

import (
	"github.com/pelletier/go-toml/v2"
)

// This file has the settings that are TOML: those of Cargo, uv, Poetry and mise.

// copyTOML reads the fields that T has from one file, and lets note collect their
// registries and strip their logins. Unless to is empty, the result becomes that file of the cache.
func copyTOML[T any](t *Tools, to string, note func(*T, *Tools), from string) {
	var settings T
	if data := read(from); data == nil || toml.Unmarshal(data, &settings) != nil {
		return
	}
	note(&settings, t)
	if to != "" {
		t.Files[to], _ = toml.Marshal(settings)
	}
}

type cargoSettings struct {
	Source map[string]*struct {
		ReplaceWith string `toml:"replace-with,omitempty"`
		Registry    string `toml:"registry,omitempty"`
		Directory   string `toml:"directory,omitempty"`
	} `toml:"source,omitempty"`
	Registries map[string]*struct {
		Index string `toml:"index,omitempty"`
	} `toml:"registries,omitempty"`
	Target map[string]*struct {
		Linker string `toml:"linker,omitempty"`
		Flags  any    `toml:"rustflags,omitempty"` // a string or a list
	} `toml:"target,omitempty"`
}

func (s *cargoSettings) note(t *Tools) {
	for _, source := range s.Source {
		source.Registry, source.Directory = t.registry(source.Registry), t.path(source.Directory)
	}
	for _, registry := range s.Registries {
		registry.Index = t.registry(registry.Index)
	}
}

type pythonIndex struct {
	Name    string `toml:"name,omitempty"`
	URL     string `toml:"url"`
	Default bool   `toml:"default,omitempty"`
}

type uvSettings struct {
	IndexURL string        `toml:"index-url,omitempty"`
	Extra    []string      `toml:"extra-index-url,omitempty"`
	Index    []pythonIndex `toml:"index,omitempty"`
}

func (s *uvSettings) note(t *Tools) {
	s.IndexURL = t.registry(s.IndexURL)
	for i, address := range s.Extra {
		s.Extra[i] = t.registry(address)
	}
	for i, index := range s.Index {
		s.Index[i].URL = t.registry(index.URL)
	}
}

type pyproject struct {
	Tool struct {
		UV     uvSettings
		Poetry struct{ Source []pythonIndex }
	}
}

func (p *pyproject) note(t *Tools) {
	p.Tool.UV.note(t)
	for _, source := range p.Tool.Poetry.Source {
		t.registry(source.URL)
	}
}

// miseSettings leaves out [env], which often holds keys.
type miseSettings struct {
	Tools    map[string]any `toml:"tools,omitempty"` // a version, a list of them or a table
	Settings struct {
		VersionFiles []string `toml:"idiomatic_version_file_enable_tools,omitempty"`
	} `toml:"settings,omitempty"`
}
