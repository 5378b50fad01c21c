package sink

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/waltide/waltide/internal/fault"
)

const urlForm = "clickhouse://user:password@host:9000/database"

// parseURL reads a native-protocol URL. No error repeats it, since it may hold a password.
func parseURL(text string) (*clickhouse.Options, error) {
	if text == "" {
		return nil, fault.New("no ClickHouse server is given").
			WithFix("set clickhouse in the config, --clickhouse or WALTIDE_CLICKHOUSE to %s", urlForm)
	}
	malformed := fault.New("the ClickHouse URL cannot be read").
		WithFix("write it as %s, with special characters in the password percent-encoded", urlForm)
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.Fragment, "@") || parsed.User == nil && strings.Contains(parsed.RawQuery, "@") && !strings.Contains(parsed.RawQuery, "password=") {
		return nil, malformed
	}
	if strings.Contains(parsed.Host, ",") {
		return nil, fault.New("the ClickHouse URL names several hosts, and waltide must read its own writes").WithFix("name one server")
	}
	if parsed.Scheme != "clickhouse" && parsed.Scheme != "tcp" {
		return nil, fault.New("the ClickHouse URL starts with %s://, but waltide speaks the native protocol", parsed.Scheme).
			WithFix("write it as %s, or with port 9440 and ?secure=true for TLS", urlForm)
	}
	query := parsed.Query()
	files := map[string]string{}
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey"} {
		if files[name] = query.Get(name); files[name] != "" {
			query.Del(name)
			query.Set("secure", "true")
		}
	}
	parsed.RawQuery = query.Encode()
	options, err := clickhouse.ParseDSN(parsed.String())
	if err != nil {
		return nil, malformed
	}
	port := "9000"
	if options.TLS != nil {
		port = "9440"
		if err := loadCertificates(options.TLS, files); err != nil {
			return nil, fault.New("the ClickHouse certificates cannot be read: %s", err).
				WithFix("point sslrootcert, sslcert and sslkey at PEM files")
		}
	}
	if parsed.Port() == "" {
		options.Addr = []string{net.JoinHostPort(parsed.Hostname(), port)}
	}
	if options.Settings == nil {
		options.Settings = clickhouse.Settings{}
	}
	options.Auth.Database = cmp.Or(options.Auth.Database, "default")
	options.DialTimeout, options.DialContext = cmp.Or(options.DialTimeout, dialTimeout), dialWithin(options.TLS)
	options.MaxOpenConns, options.MaxIdleConns = maxConnections, 16
	return options, nil
}

func loadCertificates(config *tls.Config, files map[string]string) error {
	if path := files["sslrootcert"]; path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New(path + " holds no certificate")
		}
	}
	if files["sslcert"] == "" && files["sslkey"] == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(files["sslcert"], files["sslkey"])
	config.Certificates = []tls.Certificate{pair}
	return err
}

// explainConnect turns a failure to connect into its likely cause.
func explainConnect(options *clickhouse.Options, err error) *fault.Error {
	address := options.Addr[0]
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case HasCode(err, proto.ErrAuthenticationFailed, proto.ErrUnknownUser, proto.ErrWrongPassword, proto.ErrRequiredPassword):
		return fault.New("ClickHouse at %s refused the user %q or its password", address, cmp.Or(options.Auth.Username, "default")).
			WithFix("correct them in the clickhouse URL")
	case untrusted:
		return fault.New("the certificate of ClickHouse at %s is not trusted: %s", address, err).
			WithFix("add ?sslrootcert=/path/to/ca.pem to the clickhouse URL")
	case strings.Contains(err.Error(), "unexpected packet") || strings.HasSuffix(address, ":8123") || strings.HasSuffix(address, ":8443"):
		return fault.New("%s does not speak ClickHouse's native protocol; it may be the HTTP port", address).
			WithFix("use the native port, usually 9000, or 9440 with ?secure=true")
	case errors.Is(err, net.ErrClosed): // by dialWithin
		err = errors.New("it does not answer")
	}
	return fault.New("cannot reach ClickHouse at %s: %s", address, err).
		WithFix("check that the server is up, and the host and native port (usually 9000) in the clickhouse URL")
}
