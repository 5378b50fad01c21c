package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waltide/waltide/internal/config"
)

// webConfig validates a config with one rollup, whose further keys start at line 5.
func webConfig(keys string) (*config.Config, error) {
	cfg, err := config.Parse("waltide.yaml", `tables: [{name: sales, time: at}]
rollups:
  - {name: sales, table: sales, dimensions: [region],
     measures: [{name: orders, agg: count}, {name: total, agg: sum, of: cents}]}
`+keys)
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Validate()
}

func TestDashboardNamesAreReadInAnyLetterCase(t *testing.T) {
	cfg, err := webConfig(`dashboards:
  - filters: Region
    range: Last 7 Days
    formats: {total: Bytes}
    widgets: [{type: Line, measures: ORDERS, by: REGION, grain: Hour}]`)
	if err != nil {
		t.Fatal(err)
	}
	page, widget := cfg.Dashboards[0], cfg.Dashboards[0].Widgets[0]
	got := []string{page.Name, page.Rollup, page.Filters[0], string(page.Range), page.Formats["total"], widget.Type, widget.Measures[0], widget.By[0], widget.Grain}
	if want := []string{"sales", "sales", "region", "7d", "bytes", "line", "orders", "region", "hour"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMistakesInPagesAndAccessNameTheirLineAndFix(t *testing.T) {
	t.Setenv("EMPTY", "")
	widget := func(text string) string { return "dashboards:\n  - widgets:\n      - " + text }
	for keys, want := range map[string][]string{
		widget("{type: tiles, measures: [order]}"):                    {"line 7", `did you mean "orders"`},
		widget("{type: pie, measures: orders}"):                       {"line 7", `no type of widget "pie"`},
		widget("{measures: orders}"):                                  {"line 7", "type: is missing", "tiles"},
		widget("{type: bars}"):                                        {"line 7", "choose from orders, total"},
		widget("{type: tiles, measures: orders, by: region}"):         {"line 7", "by: means nothing"},
		widget("{type: line, measures: [orders, total], by: region}"): {"line 7", "type: table"},
		widget("{type: tiles, measures: [orders, Orders]}"):           {"line 7", "listed twice"},
		widget("{type: line, measures: orders, grain: year}"):         {"line 7", `no grain "year"`},
		widget("{type: line, measures: orders, range: 0d}"):           {"line 7", "like 60m"},
		widget("{type: rows, limit: 5000}"):                           {"line 7", "1 to 1000"},
		widget("{type: rows, width: 13}"):                             {"line 7", "1 to 12"},
		"dashboards: [{rollup: sale}]":                                {"line 5", `did you mean "sales"`},
		"dashboards: [{pick: regio}]":                                 {"line 5", `did you mean "region"`},
		"dashboards: [{name: Pipeline}]":                              {"line 5", "another page"},
		"dashboards:\n  - {name: a}\n  - {name: A}":                   {"line 7", "another page"},
		"access:\n  token: ${EMPTY}":                                  {"line 6", "too short"},
		"access:\n  users: {ann: hunter2}":                            {"line 6", "password of ann is too short"},
		"access:\n  hosts: https://example.com":                       {"line 6", "name alone"},
		"tls: {cert: a.pem}":                                          {"line 5", "both cert and key"},
	} {
		_, err := webConfig(keys)
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s\ngave %v\nwant %q", keys, err, part)
			}
		}
	}
}

func TestSpansEndWithThePresentBucketOfTheirZone(t *testing.T) {
	for _, c := range []struct{ span, zone, now, from, to string }{
		{"60m", "UTC", "2027-01-02T00:10:30Z", "2027-01-01T23:11:00Z", "2027-01-02T00:11:00Z"},
		{"2h", "Asia/Kathmandu", "2027-01-02T10:20:30+05:45", "2027-01-02T09:00:00+05:45", "2027-01-02T11:00:00+05:45"},
		{"1d", "America/New_York", "2026-11-01T12:00:00-05:00", "2026-11-01T00:00:00-04:00", "2026-11-02T00:00:00-05:00"},
		{"2d", "America/Santiago", "2024-09-09T12:00:00-03:00", "2024-09-08T01:00:00-03:00", "2024-09-10T00:00:00-03:00"},
	} {
		zone, _ := time.LoadLocation(c.zone)
		now, _ := time.Parse(time.RFC3339, c.now)
		from, to := config.Span(c.span).Bounds(now.In(zone))
		if from.Format(time.RFC3339) != c.from || to.Format(time.RFC3339) != c.to {
			t.Errorf("%s at %s is %s to %s, want %s to %s", c.span, c.now, from, to, c.from, c.to)
		}
	}
}
