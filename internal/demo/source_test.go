package demo

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/waltide/waltide/internal/testdb"
)

var servers testdb.Shared

func TestMain(m *testing.M) {
	defer servers.Close()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSource(t *testing.T, setup string) *pgxpool.Pool {
	t.Helper()
	source, err := pgxpool.New(t.Context(), servers.Postgres(t))
	must(t, err)
	t.Cleanup(source.Close)
	_, err = source.Exec(t.Context(), setup)
	must(t, err)
	return source
}

func value(t *testing.T, source *pgxpool.Pool, query string) (text string) {
	t.Helper()
	must(t, source.QueryRow(t.Context(), query).Scan(&text))
	return text
}

func TestLoadUndoesLiveTraffic(t *testing.T) {
	source := newSource(t, "") // Both models in one source, since they share a schema.
	for _, test := range []struct {
		model    Model
		restated string
	}{
		{payments(), "status = 'refunded' AND created_at > $1"},
		{merchants(), "status = 'settled' AND created_at > $1"},
	} {
		t.Run(test.model.Name, func(t *testing.T) {
			t.Parallel()
			model, now := test.model, time.Now()
			options := Options{Seed: 3, Rows: 500, Rate: 500, Restate: 0.5, Reach: day}
			digest := "SELECT coalesce(md5(string_agg(t::text, '' ORDER BY transaction_id)), '') FROM " + model.Table + " t"
			must(t, model.Load(t.Context(), source, Baseline{options, now}, nil))
			baseline := value(t, source, digest)

			ctx, stop := context.WithTimeout(t.Context(), time.Minute)
			defer stop()
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				model.Generate(ctx, source, options, func(err error) { t.Error(err) })
			}()
			for seen := false; !seen; time.Sleep(tick) {
				must(t, source.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+model.Table+" WHERE "+test.restated+")", now).Scan(&seen))
			}
			stop()
			<-stopped

			stored, err := model.Installed(t.Context(), source)
			must(t, err)
			if options.Rate = model.Defaults.Rate; stored.Options != options || !stored.At.Equal(now) {
				t.Errorf("Installed gave %+v, want %+v at %v", stored, options, now)
			}
			must(t, model.Load(t.Context(), source, stored, nil))
			if value(t, source, digest) != baseline {
				t.Error("the rows differ from the first baseline")
			}
		})
	}
}

func TestLoadLeavesOtherPeoplesTablesAlone(t *testing.T) {
	const table = "CREATE TABLE trading.trades AS SELECT 'precious' AS note;"
	for name, setup := range map[string]string{
		"their schema":              "CREATE SCHEMA trading;" + table,
		"their table in our schema": "CREATE SCHEMA trading; COMMENT ON SCHEMA trading IS '" + mark + "';" + table,
	} {
		t.Run(name, func(t *testing.T) {
			source := newSource(t, setup)
			prepare := func() error { return errors.New("prepare was called") }
			if err := trades().Load(t.Context(), source, Baseline{}, prepare); !errors.Is(err, ErrNotOurs) {
				t.Errorf("got %v, want %v", err, ErrNotOurs)
			}
			if got := value(t, source, "SELECT note FROM trading.trades"); got != "precious" {
				t.Errorf("the table holds %q", got)
			}
		})
	}
}

func TestANewerStampIsRefused(t *testing.T) {
	source := newSource(t, "")
	must(t, trades().Load(t.Context(), source, Baseline{}, nil))
	_, err := source.Exec(t.Context(), `COMMENT ON TABLE trading.trades IS '`+mark+` {"format": 2}'`)
	must(t, err)
	if _, err := trades().Installed(t.Context(), source); err == nil || !strings.Contains(err.Error(), "newer waltide") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestEachButtonMovesAFigureAndTheLastUndoesThem(t *testing.T) {
	const figures = `SELECT concat_ws(' ', count(*), sum(notional_usd) FILTER (WHERE status <> 'CANCELLED'),
		count(*) FILTER (WHERE status IN ('REVIEW', 'BLOCKED')), count(*) FILTER (WHERE risk_score >= 80), sum(risk_score))
		FROM trading.trades`
	model, source := trades(), newSource(t, "")
	must(t, model.Load(t.Context(), source, Baseline{}, nil))
	got := []string{value(t, source, figures)}
	for _, button := range model.Buttons {
		must(t, button.Press(t.Context(), source))
		got = append(got, value(t, source, figures))
	}
	want := []string{
		"16 60788600.00 3 2 736",
		"17 63686600.00 3 2 773", // JPM added.
		"17 63686600.00 4 3 806", // NVDA flagged.
		"17 63686600.00 3 3 806", // US10Y approved.
		"17 63524600.00 3 3 806", // MSFT corrected.
		"17 58740600.00 3 3 806", // SOFR cancelled.
		"16 49079100.00 2 2 713", // The credit booking deleted.
		"16 60788600.00 3 2 736",
	}
	columns, rows, err := model.Rows(t.Context(), source)
	must(t, err)
	if len(rows) != 16 || columns[10] != "price" || *rows[0][10] != "91.3000" {
		t.Errorf("Rows gave %d rows of %v", len(rows), columns)
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
