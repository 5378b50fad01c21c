package demo

import (
	"strings"
	"testing"
)

func TestEveryModelHasAValidConfig(t *testing.T) {
	for _, model := range Models() {
		cfg, err := model.Config()
		must(t, err)
		cfg.Source, cfg.ClickHouse = "postgres://localhost/app", "clickhouse://localhost/analytics"
		must(t, cfg.Validate())
		if len(cfg.Tables) != 1 || cfg.Tables[0].Name.String() != model.Table || len(cfg.Rollups) != 1 || len(cfg.Checks) == 0 {
			t.Errorf("%s: the config is not that of %s: %+v", model.Name, model.Table, cfg)
		}
	}
}

func TestFindForgivesCaseAndSuggestsANearName(t *testing.T) {
	if model, err := Find(" Trades "); err != nil || model.Name != "trades" {
		t.Errorf("got %q, %v", model.Name, err)
	}
	if _, err := Find("merchant"); err == nil || !strings.Contains(err.Error(), "merchants") {
		t.Errorf("got %v, want a suggestion", err)
	}
}
