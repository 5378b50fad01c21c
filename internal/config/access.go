package config

import (
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
)

const minSecretLength = 8

// Access says who may use the dashboard, the API and the metrics.
type Access struct {
	At Place
	// Users maps names to passwords, for HTTP Basic authentication.
	Users map[string]string `yaml:"users"`
	// Token is a bearer token, for Prometheus and scripts.
	Token string `yaml:"token"`
	// Hosts are names, beside the loopback ones, by which a proxy may ask for pages without credentials.
	Hosts []string `yaml:"hosts"`
}

// HasCredentials reports whether requests must prove who sent them.
func (a Access) HasCredentials() bool { return len(a.Users) > 0 || a.Token != "" }

// TLS names the PEM files with which the dashboard is served over HTTPS.
type TLS struct {
	At   Place
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
}

// HostName returns a Host header's name alone, in lower case.
func HostName(header string) string {
	if name, _, err := net.SplitHostPort(header); err == nil {
		header = name
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(header, "[]"), "."))
}

func (c *Config) validateAccess() error {
	var errs []error
	a := &c.Access
	const longer = "use %d characters or more, such as the output of: openssl rand -hex 16"
	for _, name := range slices.Sorted(maps.Keys(a.Users)) {
		if name == "" || strings.Contains(name, ":") {
			errs = append(errs, a.At.Errorf("users", "a user's name is empty or holds a colon").WithFix("write each as 'name: password'"))
		} else if len(a.Users[name]) < minSecretLength {
			errs = append(errs, a.At.Errorf("users", "the password of %s is too short", name).WithFix(longer, minSecretLength))
		}
	}
	// A variable that is set but empty must not leave the pages open.
	if _, given := a.At.keys["token"]; (given || a.Token != "") && len(a.Token) < minSecretLength {
		errs = append(errs, a.At.Errorf("token", "is too short").WithFix(longer, minSecretLength))
	}
	for i, host := range a.Hosts {
		if a.Hosts[i] = HostName(host); host == "" || strings.ContainsAny(host, "/* ") {
			errs = append(errs, a.At.Errorf("hosts", "%q is not a host name", host).WithFix("write the name alone, such as waltide.example.com"))
		}
	}
	if c.TLS.At.keys != nil && (c.TLS.Cert == "" || c.TLS.Key == "") {
		errs = append(errs, c.TLS.At.Errorf("", "tls needs both cert and key").WithFix("give the paths of the two PEM files"))
	}
	return errors.Join(errs...)
}
