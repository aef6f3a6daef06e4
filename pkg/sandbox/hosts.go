package sandbox

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// address is a host and a port. In an allow-list, the host may begin with *,
// and no port stands for those of HTTP and HTTPS.
type address struct{ host, port string }

func parseAddress(s string) address {
	host, port, err := net.SplitHostPort(s)
	if err != nil {
		host, port = strings.Trim(s, "[]"), ""
	}
	if host = strings.TrimSuffix(strings.ToLower(host), "."); host == "localhost" {
		host = "127.0.0.1"
	}
	return address{host, port}
}

func (a address) String() string { return net.JoinHostPort(a.host, a.port) }

// setting is the address as sandbox.domains would list it.
func (a address) setting() string {
	if a.isWeb() {
		return a.host
	}
	return a.String()
}

func (a address) isWeb() bool { return a.port == "80" || a.port == "443" }

func (a address) isLoopback() bool {
	ip, err := netip.ParseAddr(a.host)
	return err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

func (a address) admits(asked address) bool {
	suffix, wildcard := strings.CutPrefix(a.host, "*")
	byWildcard := wildcard && strings.HasSuffix(asked.host, suffix)
	byDefaultPort := a.port == "" && asked.isWeb()
	hostMatches := a.host == asked.host || byWildcard
	portMatches := a.port == asked.port || byDefaultPort
	return hostMatches && portMatches
}

type allowList []address

func parseAllowList(entries []string) (list allowList) {
	for _, entry := range entries {
		list = append(list, parseAddress(entry))
	}
	return list
}

func (l allowList) admits(asked address) bool {
	return slices.ContainsFunc(l, func(a address) bool { return a.admits(asked) })
}

// Reachable lists the domains, and each registry that they leave out as host:port.
func (b Box) Reachable() []string {
	hosts, domains := slices.Clone(b.Domains), parseAllowList(b.Domains)
	for _, registry := range b.Tools.Registries {
		if !domains.admits(parseAddress(registry)) {
			hosts = append(hosts, registry)
		}
	}
	return hosts
}
