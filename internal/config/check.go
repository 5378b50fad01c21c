package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const defaultCheckEvery = Duration(5 * time.Minute)

// Quality holds the top-level keys that declare data checks.
type Quality struct {
	Checks []Check `yaml:"checks"`
	// CheckEvery is the time between two rounds of checks inside `run`.
	CheckEvery Duration `yaml:"check_every"`
}

// Check is one rule for the current rows of a table, or for the days of a rollup.
type Check struct {
	At     Place
	Name   string    `yaml:"name"`
	Table  TableName `yaml:"table"`
	Rollup string    `yaml:"rollup"`

	NotNull []string `yaml:"not_null"`
	// Accepted, Min and Max apply to each of Columns. NULL passes them.
	Columns  []string `yaml:"columns"`
	Accepted []string `yaml:"accepted"`
	Min      string   `yaml:"min"`
	Max      string   `yaml:"max"`
	// Holds is a ClickHouse condition that no row may make false.
	Holds string `yaml:"holds"`
	// SQL selects the rows that are wrong. With it, Table and Rollup only say which figures a failure affects.
	SQL string `yaml:"sql"`

	// Blocking makes a failure mark the figures that it affects.
	Blocking bool `yaml:"blocking"`
	About    `yaml:",inline"`
}

// rules lists the kinds of rule that the check gives. A valid one gives exactly one.
func (k Check) rules() []string {
	var rules []string
	for rule, given := range map[string]bool{
		"not_null": len(k.NotNull) > 0, "accepted": len(k.Accepted) > 0, "range": k.Min != "" || k.Max != "",
		"holds": k.Holds != "", "sql": k.SQL != "",
	} {
		if given {
			rules = append(rules, rule)
		}
	}
	slices.Sort(rules)
	return rules
}

func (c *Config) validateChecks() error {
	c.CheckEvery = cmp.Or(c.CheckEvery, defaultCheckEvery)
	var errs []error
	named := map[string]bool{}
	for i := range c.Checks {
		k := &c.Checks[i]
		if err := c.validateCheck(k); err != nil {
			errs = append(errs, err)
			continue
		}
		if k.Name == "" {
			base := strings.Join(slices.Concat([]string{cmp.Or(k.Rollup, k.Table.Table, "check")}, k.Columns, k.rules()), "_")
			k.Name = base
			for n := 2; named[k.Name]; n++ {
				k.Name = fmt.Sprintf("%s_%d", base, n)
			}
		}
		if named[k.Name] {
			errs = append(errs, k.At.Errorf("name", "two checks are called %s", k.Name).WithFix("rename one"))
		}
		named[k.Name] = true
	}
	return errors.Join(errs...)
}

func (c *Config) validateCheck(k *Check) error {
	rules := k.rules()
	if len(rules) != 1 {
		return k.At.Errorf("", "a check takes one rule, and this has %d", len(rules)).
			WithFix("give one of not_null, accepted, min and max, holds or sql")
	}
	if needsColumns := rules[0] == "accepted" || rules[0] == "range"; needsColumns != (len(k.Columns) > 0) {
		return k.At.Errorf("columns", "goes with accepted, min and max, and only with those").
			WithFix("write it like {columns: status, accepted: [approved, declined]}")
	}
	hasTable := k.Table != TableName{}
	switch {
	case hasTable && k.Rollup != "":
		return k.At.Errorf("rollup", "cannot be used together with table").WithFix("keep one of the two")
	case hasTable:
		if _, ok := c.Table(k.Table); !ok {
			return k.At.Errorf("table", "%s is not mirrored", k.Table).WithFix("add it under tables")
		}
	case k.Rollup != "":
		r, err := c.Rollup(k.Rollup)
		if err != nil {
			return k.At.Errorf("rollup", "%s", err.Cause).WithFix("%s", err.Fix)
		}
		k.Rollup = r.Name
	case k.SQL == "":
		return k.At.Errorf("", "a check does not say what it is about").WithFix("add table or rollup")
	}
	return nil
}
