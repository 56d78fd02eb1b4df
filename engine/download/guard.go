package download

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A guard keeps a stranger's link from leading into the network that the crawl runs in.
type guard struct {
	off      bool
	exempt   func(*spider.Request) bool
	hosts    []endpoint // port 0 is any
	networks []netip.Prefix
	special  []netip.Prefix
}

func newGuard(config Config) (*guard, error) {
	g := &guard{off: config.AllowPrivate, exempt: config.Exempt}
	// From IANA's registries of special-purpose addresses. IPv6 outside 2000::/3 is not public at all.
	for network := range strings.FieldsSeq(`
		0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
		192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
		::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 3fff::/20`) {
		g.special = append(g.special, netip.MustParsePrefix(network))
	}
	for _, entry := range config.Allow {
		if !g.allow(strings.TrimSpace(entry)) {
			return nil, fmt.Errorf("cannot allow %q: give a host, host:port or a network such as 10.1.0.0/16",
				weburl.Redact(entry))
		}
	}
	return g, nil
}

func (g *guard) allow(entry string) bool {
	if ip, err := netip.ParseAddr(entry); err == nil {
		entry = netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()).String()
	}
	if network, err := netip.ParsePrefix(entry); err == nil {
		g.networks = append(g.networks, network)
		return true
	}
	normal, err := weburl.Resolve("", "http://"+entry)
	if err != nil || strings.ContainsAny(entry, "/@?#*") {
		return false
	}
	host := endpointOf("http", weburl.Host(normal))
	if !strings.Contains(entry[strings.LastIndexByte(entry, ']')+1:], ":") {
		host.port = 0
	}
	g.hosts = append(g.hosts, host)
	return true
}

// filter returns those of a host's addresses that req may reach, or an error if there are none.
func (g *guard) filter(req *spider.Request, to endpoint, addresses []netip.Addr) ([]netip.Addr, error) {
	if g.off || !slices.ContainsFunc(addresses, g.refuses) ||
		slices.Contains(g.hosts, to) || slices.Contains(g.hosts, endpoint{name: to.name}) ||
		g.exempt != nil && g.exempt(req) {
		return addresses, nil
	}
	if rest := slices.DeleteFunc(slices.Clone(addresses), g.refuses); len(rest) > 0 {
		return rest, nil
	}
	err := fmt.Errorf("%s is at %s, which is not public; permit that with --allow-private or --allow-address "+
		"(in code, Config.AllowPrivate)", to, addresses[0])
	return nil, &spider.DownloadError{Cause: "private address", Err: err, Unsent: true}
}

func (g *guard) refuses(ip netip.Addr) bool {
	ip = ip.WithZone("") // no prefix contains an address with a zone
	inner := embedded(ip)
	return within(g.special, inner) && !within(g.networks, ip) && !within(g.networks, inner)
}

func within(networks []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(ip) })
}

// embedded returns the IPv4 address that an IPv6 address leads to, or else ip itself. Teredo and the deprecated
// embeddings lie in ranges that are refused whole.
func embedded(ip netip.Addr) netip.Addr {
	switch b := ip.As16(); {
	case string(b[:12]) == "\x00\x64\xff\x9b\x00\x00\x00\x00\x00\x00\x00\x00": // NAT64
		return netip.AddrFrom4([4]byte(b[12:]))
	case string(b[:2]) == "\x20\x02": // 6to4
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return ip.Unmap()
}
