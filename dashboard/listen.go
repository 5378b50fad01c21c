package dashboard

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
)

// Listen binds the configured address, with TLS if the config has a certificate.
// It refuses an address that other machines can reach unless the config has credentials.
func Listen(cfg *config.Config) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	if err != nil || cfg.Listen == "" {
		return nil, fault.New("cannot listen on %q: it is not a known host and a port", cfg.Listen).WithFix("write it like 127.0.0.1:8321")
	}
	if !address.IP.IsLoopback() && !cfg.Access.HasCredentials() {
		return nil, fault.New("listening on %s would show the data to other machines, and the config has no credentials", cfg.Listen).
			WithFix("listen on 127.0.0.1:%d, or add to the config:\n       access:\n         users:\n           admin: ${WALTIDE_PASSWORD}", address.Port)
	}
	pair := &keyPair{files: cfg.TLS}
	if cfg.TLS.Cert != "" {
		if _, err := pair.current(nil); err != nil {
			return nil, cfg.TLS.At.Errorf("cert", "%s", err).WithFix("give a PEM certificate and its key, readable by this user")
		}
	}
	listener, err := net.ListenTCP("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%w\n  fix: stop the program that has the port, or choose another with --listen", err)
	case err != nil:
		return nil, fault.New("%s", err).WithFix("give --listen an address of this machine, with a port above 1023")
	case cfg.TLS.Cert == "":
		return listener, nil
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: pair.current, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// URL is where a browser on this machine finds the pages that a listener from Listen serves.
func URL(cfg *config.Config, listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	scheme, host := "http://", address.IP.String()
	if cfg.TLS.Cert != "" {
		scheme = "https://"
	}
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(address.Port))
}

// keyPair follows a certificate that is renewed on disk.
type keyPair struct {
	files    config.TLS
	mu       sync.Mutex
	loaded   *tls.Certificate
	modified time.Time
}

// current keeps the last good pair while the two files disagree, as they do in the middle of a renewal.
func (k *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	info, err := os.Stat(k.files.Cert)
	if err == nil && (k.loaded == nil || !info.ModTime().Equal(k.modified)) {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(k.files.Cert, k.files.Key); err == nil {
			k.loaded, k.modified = &pair, info.ModTime()
		}
	}
	if k.loaded == nil {
		return nil, err
	}
	return k.loaded, nil
}
