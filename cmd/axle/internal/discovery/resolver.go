package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

// serverWait is how long one name server has to answer, as in Prometheus.
const serverWait = 2 * time.Second

// lookUp returns a name's records of one type. It follows the search list as Prometheus does: the first
// name that exists decides. That a name has no records is an answer only if no server failed on the way.
// Go's resolver cannot serve here, since it reports only the last of its failures.
func (env Env) lookUp(ctx context.Context, name string, recordType uint16) ([]dns.RR, error) {
	settings, err := env.resolverSettings(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot find the name servers: %w", err)
	}
	var failure error
	for _, candidate := range settings.NameList(probe.ASCIIHost(name)) {
		answer, err := env.askAnyServer(ctx, settings, new(dns.Msg).SetQuestion(candidate, recordType))
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("lookup %s %w", candidate, err))
		}
		if err != nil || answer.Rcode == dns.RcodeNameError {
			continue
		}
		if records := slices.DeleteFunc(answer.Answer, func(r dns.RR) bool { return r.Header().Rrtype != recordType }); len(records) > 0 {
			return records, nil
		}
		break
	}
	return nil, failure
}

// askAnyServer returns the first answer that says whether the name exists.
func (env Env) askAnyServer(ctx context.Context, settings *dns.ClientConfig, query *dns.Msg) (*dns.Msg, error) {
	query.SetEdns0(dns.DefaultMsgSize, false)
	var failure error
	for _, host := range settings.Servers {
		server := net.JoinHostPort(host, settings.Port)
		answer, err := env.exchange(ctx, "udp", server, query)
		if answer != nil && answer.Truncated {
			answer, err = env.exchange(ctx, "tcp", server, query)
		}
		if err == nil {
			err = answerFault(query, answer)
		}
		if err == nil {
			return answer, nil
		}
		failure = cmp.Or(failure, fmt.Errorf("on %s: %w", server, err))
	}
	return nil, failure
}

func (env Env) exchange(ctx context.Context, network, server string, query *dns.Msg) (*dns.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, serverWait)
	defer cancel()
	conn, err := env.Net.DialContext(ctx, network, server)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	answer, _, err := new(dns.Client).ExchangeWithConnContext(ctx, query, &dns.Conn{Conn: conn})
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err // without the local port, which would make each failure look new
	}
	return answer, err
}

// answerFault returns why a reply does not say whether the name has records, or nil.
func answerFault(query, answer *dns.Msg) error {
	asked := query.Question[0]
	hasType := func(records []dns.RR, recordType uint16) bool {
		return slices.ContainsFunc(records, func(r dns.RR) bool { return r.Header().Rrtype == recordType })
	}
	switch {
	case answer.Rcode != dns.RcodeSuccess && answer.Rcode != dns.RcodeNameError:
		return fmt.Errorf("the server answered %s", cmp.Or(dns.RcodeToString[answer.Rcode], "with an unknown code"))
	case answer.Truncated:
		return errors.New("the answer is too long even for TCP")
	case !answer.Response || len(answer.Question) != 1 || !strings.EqualFold(answer.Question[0].Name, asked.Name):
		return errors.New("the reply does not answer the question")
	case answer.Rcode == dns.RcodeSuccess && len(answer.Answer) == 0 && hasType(answer.Ns, dns.TypeNS) && !hasType(answer.Ns, dns.TypeSOA) && !answer.Authoritative:
		return errors.New("the server only refers to other servers")
	}
	return nil
}

// resolverSettings reads the system's settings anew, so that a change needs no restart.
func (env Env) resolverSettings(ctx context.Context) (*dns.ClientConfig, error) {
	if env.resolver != nil {
		return env.resolver, nil
	}
	settings, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if errors.Is(err, fs.ErrNotExist) {
		settings, err = &dns.ClientConfig{Port: "53", Ndots: 1}, nil
	}
	if err == nil && len(settings.Servers) == 0 {
		settings.Servers = serversOfGo(ctx)
	}
	if err == nil && len(settings.Servers) == 0 {
		err = errors.New("the system names none")
	}
	return settings, err
}

// serversOfGo returns the name servers that Go's resolver would ask, where no file
// names any, as on Windows. The resolver tells them only by dialling. Nothing is sent.
func serversOfGo(ctx context.Context) (hosts []string) {
	resolver := net.Resolver{PreferGo: true, Dial: func(_ context.Context, _, server string) (net.Conn, error) {
		if host, _, err := net.SplitHostPort(server); err == nil && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
		return nil, net.ErrClosed
	}}
	_, _ = resolver.LookupNS(ctx, "invalid.") // fails, since no dial succeeds
	return hosts
}
