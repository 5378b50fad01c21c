package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/waltide/waltide/internal/testdb"
)

// certificate is a key pair, in memory and in files.
type certificate struct {
	tls.Certificate
	certPEM, keyPEM   string
	certFile, keyFile string
}

// newCertificate makes an authority if it is given none. A name that is an IP address makes a server's certificate.
func newCertificate(t *testing.T, name string, authority *certificate) *certificate {
	t.Helper()
	must := (&rig{t: t}).must
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	}
	parent, signer := template, any(key)
	if authority != nil {
		parent, signer = authority.Leaf, authority.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	dir := t.TempDir()
	c := &certificate{certPEM: string(certPEM), keyPEM: string(keyPEM), certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	must(os.WriteFile(c.certFile, certPEM, 0o600))
	must(os.WriteFile(c.keyFile, keyPEM, 0o600))
	c.Certificate, err = tls.X509KeyPair(certPEM, keyPEM)
	must(err)
	return c
}

// Neither server lets waltide in without TLS and a client certificate, so a connection that lacked them would fail.
func TestTLSIsVerifiedOnEveryConnection(t *testing.T) {
	t.Parallel()
	authority, stranger := newCertificate(t, "authority", nil), newCertificate(t, "stranger", nil)
	host, otherHost, client := newCertificate(t, "127.0.0.1", authority), newCertificate(t, "127.0.0.2", authority), newCertificate(t, "cdc", authority)
	postgres := ownPostgres(t, testdb.PostgresOptions{
		Settings: map[string]string{"ssl": "on", "ssl_ca_file": "root.crt"},
		Files: map[string]string{
			"server.crt": host.certPEM, "server.key": host.keyPEM, "root.crt": authority.certPEM,
			"pg_hba.conf": "host all postgres 127.0.0.1/32 trust\nhostssl all cdc 127.0.0.1/32 cert\n",
		},
	})
	r := newRigOn(t, "cdc", postgres.URL("postgres"), servers.ClickHouse(t))
	r.sql("CREATE ROLE cdc LOGIN SUPERUSER")

	files := func(root, client *certificate) url.Values {
		query := url.Values{"sslrootcert": {root.certFile}}
		if client != nil {
			query["sslcert"], query["sslkey"] = []string{client.certFile}, []string{client.keyFile}
		}
		return query
	}
	toPostgres := func(query url.Values) string {
		return "postgres://cdc@" + postgres.Addr() + "/postgres?sslmode=verify-full&" + query.Encode()
	}
	toClickHouse := func(shown *certificate, query url.Values) string {
		clients := x509.NewCertPool()
		clients.AddCert(authority.Leaf)
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
			Certificates: []tls.Certificate{shown.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
		})
		r.must(err)
		return r.editURL(r.clickhouse, func(u *url.URL) {
			serveRelay(t, listener, u.Host, splice)
			u.Host, u.RawQuery = listener.Addr().String(), query.Encode()
		})
	}

	r.sourceAs, r.clickhouseAs = toPostgres(files(stranger, client)), toClickHouse(host, files(stranger, client))
	r.refusesToStart("cannot reach PostgreSQL", "unknown authority", "certificate of ClickHouse", "is not trusted")
	r.sourceAs, r.clickhouseAs = toPostgres(files(authority, nil)), toClickHouse(host, files(authority, nil))
	r.refusesToStart("requires a valid client certificate", "cannot reach ClickHouse")
	r.sourceAs, r.clickhouseAs = toPostgres(files(authority, client)), toClickHouse(otherHost, files(authority, client))
	r.refusesToStart("valid for 127.0.0.2")

	r.clickhouseAs = toClickHouse(host, files(authority, client))
	r.startLedger("")
	r.changeLedger()
	r.ledgerIsExact()
	r.expect(0, []string{"status"})
	r.expect(0, []string{"teardown", "--yes", "--drop-data"})
}
