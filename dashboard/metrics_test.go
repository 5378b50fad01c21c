package dashboard_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/waltide/waltide/dashboard"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/internal/status"
)

const monitoring = "../deploy/monitoring/"

// troubledMetrics scrapes a pipeline in which every figure is known.
func troubledMetrics(t *testing.T) string {
	activity := &status.Activity{}
	activity.Update(func(c *status.Counters) {
		c.Changes["public.sales"], c.SnapshotRows["public.sales"] = 7, 8
		c.Outage, c.OutageSince = "ClickHouse is away", time.Now()
	})
	_, text := request(t, "GET", serve(t, "", dashboard.Options{Activity: activity, Status: func(context.Context) *status.Status {
		return &status.Status{
			Phase: status.Snapshot, LagSeconds: new(1.5),
			Slot:    status.Slot{WALStatus: "extended", RetainedBytes: 4096, SafeBytes: new(int64(9)), SecondsLeft: new(60.0)},
			Tables:  []status.Table{{Name: "public.sales", State: "snapshot", Rejects: 3, Progress: &status.Progress{Fraction: 0.25}}},
			Rollups: []status.Rollup{{Name: "sales", LagSeconds: new(2.0), Problem: fault.New("broken")}},
			Checks:  []status.Check{{Name: "sums", Blocking: true}, {Name: "nulls", Passed: true}},
		}
	}})+"/metrics")
	return text
}

func TestMetricsReportStatusAndActivity(t *testing.T) {
	metrics := strings.NewReplacer(`pipeline="waltide",`, "", `,pipeline="waltide"`, "", `{pipeline="waltide"}`, "").Replace(troubledMetrics(t))
	for _, line := range []string{
		`healthy 0`, `phase{phase="snapshot"} 1`, `phase{phase="streaming"} 0`, `lag_seconds 1.5`,
		`slot_retained_bytes 4096`, `slot_wal_status{status="extended"} 1`, `slot_time_left_seconds 60`,
		`changes_total{table="public.sales"} 7`, `snapshot_rows_total{table="public.sales"} 8`, `table_rejects{table="public.sales"} 3`,
		`snapshot_progress_ratio{table="public.sales"} 0.25`, `rollup_healthy{rollup="sales"} 0`, `check_passed{blocking="true",check="sums"} 0`,
	} {
		if !strings.Contains(metrics, "\nwaltide_"+line+"\n") {
			t.Errorf("no sample waltide_%s", line)
		}
	}
}

func TestMetricsLeaveOutWhatIsNotKnown(t *testing.T) {
	_, metrics := request(t, "GET", serve(t, "", dashboard.Options{})+"/metrics")
	if !strings.Contains(metrics, "waltide_healthy") || strings.Contains(metrics, "waltide_slot_") || strings.Contains(metrics, "waltide_lag_") {
		t.Errorf("with no word of the slot or the lag, the metrics are:\n%s", metrics)
	}
}

func TestAlertsAndGrafanaUseOnlySeriesThatExist(t *testing.T) {
	metrics := troubledMetrics(t)
	grafana := must(os.ReadFile(monitoring + "grafana.json"))
	if !json.Valid(grafana) {
		t.Error("grafana.json is not JSON")
	}
	for _, text := range []string{strings.ReplaceAll(string(grafana), `\"`, `"`), string(must(os.ReadFile(monitoring + "alerts.yml")))} {
		selectors := regexp.MustCompile(`\b((?:waltide|process)_\w+)([{\[), ])([^}\n]*)`).FindAllStringSubmatch(text, -1)
		if len(selectors) < 10 {
			t.Fatalf("found only %d selectors", len(selectors))
		}
		for _, name := range regexp.MustCompile(`\b(?:waltide|process)_\w+`).FindAllString(text, -1) {
			if name != "waltide_rejects" && !strings.Contains(metrics, "# TYPE "+name+" ") { // That one is a table.
				t.Errorf("there is no metric %s", name)
			}
		}
		for _, selector := range selectors {
			for _, label := range regexp.MustCompile(`(\w+)=~?"([\w|]+)"`).FindAllStringSubmatch(selector[3], -1) {
				for value := range strings.SplitSeq(label[2], "|") {
					if selector[2] == "{" && !regexp.MustCompile(selector[1]+`\{.*\b`+label[1]+`="`+value+`"`).MatchString(metrics) {
						t.Errorf("%s has no series with %s=%q", selector[1], label[1], value)
					}
				}
			}
		}
	}
}

func TestTheManualNamesEveryMetricAndAlert(t *testing.T) {
	manual := string(must(os.ReadFile("../docs/monitoring.md")))
	text := troubledMetrics(t) + string(must(os.ReadFile(monitoring+"alerts.yml")))
	for _, name := range regexp.MustCompile(`(?:# TYPE|alert:) ([wW]altide\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(manual, "`"+name[1]+"`") {
			t.Errorf("docs/monitoring.md does not name %s", name[1])
		}
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlertRules(t *testing.T) {
	install := exec.CommandContext(t.Context(), monitoring+"install-promtool")
	install.Stderr = os.Stderr
	promtool := strings.TrimSpace(string(must(install.Output())))
	for _, arguments := range [][]string{{"check", "metrics"}, {"test", "rules", monitoring + "alerts_test.yml"}} {
		command := exec.CommandContext(t.Context(), promtool, arguments...)
		command.Stdin = strings.NewReader(troubledMetrics(t))
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", arguments, err, output)
		}
	}
}
