package config

// Web holds the top-level keys for pages and access to them.
type Web struct{}

func (c *Config) validateWeb() error { return nil }
