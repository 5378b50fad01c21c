package config

// Quality holds the top-level keys that declare data checks.
type Quality struct{}

func (c *Config) validateChecks() error { return nil }
