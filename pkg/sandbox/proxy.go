package sandbox

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/elazarl/goproxy"
)

// proxy is the only way out of a sandbox with the network Registries.
type proxy struct {
	allowed allowList
	close   context.CancelFunc // ends its listener and every connection
	open    context.Context

	mu      sync.Mutex
	refused []string
}

func newProxy(allowed []string) *proxy {
	p := &proxy{allowed: parseAllowList(allowed)}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

// onLoopback lists the allowed ports of the host's own loopback.
func (p *proxy) onLoopback() (local []address) {
	for _, a := range p.allowed {
		port, _ := strconv.Atoi(a.port)
		mayListen := port >= 1024 // a sandbox has no privileges
		if a.isLoopback() && mayListen && !slices.Contains(local, a) {
			local = append(local, a)
		}
	}
	return local
}

func (p *proxy) listen(network, at string) (net.Addr, error) {
	listener, err := net.Listen(network, at)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's proxy: %w", err)
	}
	quiet := log.New(io.Discard, "", 0)
	forward := goproxy.NewProxyHttpServer()
	forward.Logger, forward.KeepAcceptEncoding = quiet, true
	forward.Tr = &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: p.dial, DisableCompression: true, MaxIdleConnsPerHost: 32}
	// The operator's own proxy still applies.
	forward.ConnectDialWithReq = func(req *http.Request, network, to string) (net.Conn, error) {
		if upstream, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: to}}); upstream != nil {
			return tunnel(forward, upstream, to)
		}
		return p.dial(req.Context(), network, to)
	}
	server := &http.Server{Handler: p.guard(forward), ErrorLog: quiet}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(p.open, func() { _ = server.Close() })
	return listener.Addr(), nil
}

func tunnel(forward *goproxy.ProxyHttpServer, upstream *url.URL, to string) (net.Conn, error) {
	dial := forward.NewConnectDialToProxyWithHandler(upstream.String(), func(connect *http.Request) {
		if password, ok := upstream.User.Password(); ok {
			connect.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password)))
		}
	})
	if dial == nil {
		return nil, errors.New("HTTPS_PROXY is not an http or https proxy")
	}
	return dial("tcp", to)
}

func (p *proxy) guard(forward http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		asked := parseAddress(in.URL.Host)
		if in.URL.Scheme == "https" {
			asked.port = cmp.Or(asked.port, "443")
		}
		asked.port = cmp.Or(asked.port, "80")
		if !p.allowed.admits(asked) {
			p.refuse(asked)
			http.Error(out, "bureau's sandbox refused "+asked.setting()+", which is not in sandbox.domains", http.StatusForbidden)
			return
		}
		// One server may hold many sites, and the header chooses among them.
		in.Host = in.URL.Host
		forward.ServeHTTP(out, in)
	})
}

// dial keeps a name that only a wildcard admits away from this machine, since
// whoever owns that name chooses its address.
func (p *proxy) dial(ctx context.Context, network, to string) (net.Conn, error) {
	asked, dialer := parseAddress(to), net.Dialer{Timeout: 30 * time.Second}
	named := slices.ContainsFunc(p.allowed, func(a address) bool { return a.host == asked.host })
	byWildcard := !named && p.allowed.admits(asked)
	dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
		ip, _ := netip.ParseAddrPort(resolved)
		if byWildcard && !ip.Addr().IsGlobalUnicast() {
			p.refuse(asked)
			return fmt.Errorf("%s is an address of this machine", resolved)
		}
		return nil
	}
	conn, err := dialer.DialContext(ctx, network, to)
	if err == nil {
		context.AfterFunc(p.open, func() { _ = conn.Close() })
	}
	return conn, err
}

const maxRefusals = 10

func (p *proxy) refuse(asked address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name := asked.setting(); len(p.refused) < maxRefusals && !slices.Contains(p.refused, name) {
		p.refused = append(p.refused, name)
	}
}

func (p *proxy) refusals() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}
