package dashboard_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/waltide/waltide/dashboard"
	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/status"
	"github.com/waltide/waltide/sink"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// salesConfig has one rollup, followed by the given keys.
func salesConfig(t *testing.T, keys string) *config.Config {
	t.Helper()
	cfg := must(config.Parse("waltide.yaml", `tables: [{name: sales, time: at}]
rollups: [{name: sales, table: sales, dimensions: [region], measures: [{name: orders, agg: count}]}]
`+keys))
	cfg.Listen = "127.0.0.1:0"
	if err := cfg.Validate(); err != nil {
		t.Fatal(err)
	}
	return cfg
}

// serve runs the dashboard alone, on a ClickHouse database in which nothing exists yet, and returns its URL.
func serve(t *testing.T, keys string, options dashboard.Options) string {
	t.Helper()
	options.Config, options.Feed, options.Log = salesConfig(t, keys), &sink.Feed{}, zap.NewNop()
	options.Store = must(sink.Open(t.Context(), servers.ClickHouse(t), options.Config.Name))
	if options.Activity == nil {
		options.Activity = &status.Activity{}
	}
	if options.Status == nil {
		options.Status = func(context.Context) *status.Status { return &status.Status{Phase: status.New} }
	}
	listener := must(dashboard.Listen(options.Config))
	ended := make(chan error)
	go func() { ended <- dashboard.Serve(t.Context(), listener, options) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		options.Store.Close()
	})
	return dashboard.URL(options.Config, listener)
}

// request sends headers that are given as "Name: value".
func request(t *testing.T, method, url string, headers ...string) (code int, body string) {
	t.Helper()
	r := must(http.NewRequestWithContext(t.Context(), method, url, nil))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func wantCode(t *testing.T, want int, method, url string, headers ...string) {
	t.Helper()
	if code, body := request(t, method, url, headers...); code != want {
		t.Errorf("%s %s with %q gave %d, want %d: %.200s", method, url, headers, code, want, body)
	}
}

// eventually waits until check, which describes what is still wrong, returns "".
func eventually(t testing.TB, check func() string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(25 * time.Millisecond) {
		wrong := check()
		if wrong == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(wrong)
		}
	}
}

func TestListenRefusesWhatIsUnsafeOrUnusable(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for address, fix := range map[string]string{
		"0.0.0.0:0": "access:", ":0": "access:", "[::]:0": "access:",
		"8321": "127.0.0.1:8321", "": "127.0.0.1:8321", taken.Addr().String(): "--listen",
	} {
		cfg := salesConfig(t, "")
		cfg.Listen = address
		if _, err := dashboard.Listen(cfg); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("listening on %q gave %v, want a fix with %q", address, err, fix)
		}
	}
	if _, err := dashboard.Listen(salesConfig(t, "tls: {cert: absent.pem, key: absent.key}")); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("a missing certificate gave %v, want its line", err)
	}
}

func TestWithoutCredentialsOnlyKnownHostNamesAreServed(t *testing.T) {
	url := serve(t, "access: {hosts: Waltide.Example.com}", dashboard.Options{})
	for host, code := range map[string]int{
		"localhost:8321": 200, "LOCALHOST": 200, "[::1]:1": 200, "127.0.0.1": 200, "waltide.example.com:443": 200,
		"other.example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com": 403,
	} {
		for _, path := range []string{"/", "/api/status", "/metrics"} {
			wantCode(t, code, "GET", url+path, "Host: "+host)
		}
		wantCode(t, 200, "GET", url+"/healthz", "Host: "+host)
	}
	wantCode(t, 404, "GET", url+"/debug/pprof/heap")
}

func TestCredentialsGuardAllButTheProbes(t *testing.T) {
	url := serve(t, "access: {users: {ann: ann-password}, token: the-long-token}", dashboard.Options{Pprof: true})
	as := func(user string) string { return strings.Replace(url, "//", "//"+user+"@", 1) }
	for _, path := range []string{"/", "/js/app.js", "/api/status", "/api/site", "/metrics", "/debug/pprof/heap"} {
		for _, refused := range []string{url, as("ann:wrong"), as("bob:ann-password"), as("bob:")} {
			wantCode(t, 401, "GET", refused+path)
		}
		wantCode(t, 401, "GET", url+path, "Authorization: Bearer ann-password")
		wantCode(t, 200, "GET", url+path, "Authorization: bearer the-long-token")
		wantCode(t, 200, "GET", as("ann:ann-password")+path)
		wantCode(t, 200, "GET", as("anyone:the-long-token")+path)
	}
	wantCode(t, 401, "POST", url+"/api/stream")
	wantCode(t, 200, "GET", url+"/healthz")
	wantCode(t, 200, "GET", url+"/readyz")
	if _, site := request(t, "GET", as("ann:ann-password")+"/api/site"); strings.Contains(site, "ann-password") || strings.Contains(site, "long-token") {
		t.Errorf("the site's description holds a secret: %s", site)
	}

	withoutToken := serve(t, "access: {users: {ann: ann-password}}", dashboard.Options{})
	wantCode(t, 401, "GET", withoutToken, "Authorization: Bearer ")
}

func TestButtonsExistOnlyInADemoAndRefuseOtherSites(t *testing.T) {
	var presses atomic.Int32
	press := func(context.Context) error { presses.Add(1); return nil }
	button := serve(t, "", dashboard.Options{Demo: &dashboard.Demo{Buttons: []dashboard.Button{{Label: "Add", Press: press}}}}) + "/api/demo/buttons/0"
	wantCode(t, 403, "POST", button, "Sec-Fetch-Site: cross-site")
	wantCode(t, 403, "POST", button, "Sec-Fetch-Site: same-site")
	wantCode(t, 403, "POST", button, "Origin: https://example.com")
	wantCode(t, 404, "GET", button)
	wantCode(t, 200, "POST", button, "Sec-Fetch-Site: same-origin")
	if presses.Load() != 1 {
		t.Errorf("the button was pressed %d times, want once", presses.Load())
	}

	plain := serve(t, "", dashboard.Options{})
	wantCode(t, 405, "POST", plain+"/api/demo/buttons/0")
	wantCode(t, 404, "GET", plain+"/api/demo/source")
}

func TestTLSServesTheCertificateAndFollowsItsRenewal(t *testing.T) {
	cert, key := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	issue := func(serial int64) *x509.CertPool {
		public, private, _ := ed25519.GenerateKey(rand.Reader)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
		der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
		for path, block := range map[string]*pem.Block{cert: {Type: "CERTIFICATE", Bytes: der}, key: {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}} {
			must(0, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
			must(0, os.Chtimes(path, time.Time{}, time.Unix(serial, 0)))
		}
		pool := x509.NewCertPool()
		pool.AddCert(must(x509.ParseCertificate(der)))
		return pool
	}
	trusted := issue(1)
	url := serve(t, fmt.Sprintf("tls: {cert: %q, key: %q}", cert, key), dashboard.Options{})
	for serial := range int64(2) {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, ForceAttemptHTTP2: true}}
		response, err := client.Get(url + "/api/status")
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != 200 || response.ProtoMajor != 2 {
			t.Errorf("got %s over %s", response.Status, response.Proto)
		}
		trusted = issue(2 + serial)
	}
}
