package config

import (
	"cmp"
	"errors"
)

// Rollup is a set of measures over one table, kept by minute, hour and day.
type Rollup struct {
	At         Place
	Name       string    `yaml:"name"`
	Table      TableName `yaml:"table"`
	Time       string    `yaml:"time"`
	Timezone   string    `yaml:"timezone"`
	Where      string    `yaml:"where"`
	Dimensions []string  `yaml:"dimensions"`
	Measures   []Measure `yaml:"measures"`
	Freshness  Duration  `yaml:"freshness"`
	About      `yaml:",inline"`
}

// Measure is one figure of a rollup.
type Measure struct {
	At       Place
	Name     string  `yaml:"name"`
	Agg      string  `yaml:"agg"`
	Of       string  `yaml:"of"`
	Per      string  `yaml:"per"`
	Where    string  `yaml:"where"`
	Level    float64 `yaml:"level"`
	Currency string  `yaml:"currency"`
	About    `yaml:",inline"`
}

func (c *Config) validateRollups() error {
	var errs []error
	for i := range c.Rollups {
		r := &c.Rollups[i]
		table, ok := c.Table(r.Table)
		if !ok {
			errs = append(errs, r.At.Errorf("table", "%s is not mirrored", r.Table).WithFix("add it under tables"))
		}
		r.Time = cmp.Or(r.Time, table.Time)
		r.Timezone = cmp.Or(r.Timezone, "UTC")
	}
	return errors.Join(errs...)
}
