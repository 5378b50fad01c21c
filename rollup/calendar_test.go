package rollup_test

import (
	"testing"
	"time"

	"github.com/waltide/waltide/rollup"
)

func TestR4DistantTimesKeepTheirBuckets(t *testing.T) {
	f := newFixture(t)
	f.Start(sales)
	f.Check()
	f.Write(`INSERT INTO events (id, at, amount) VALUES (1, '1970-01-01Z', 1), (2, '1969-12-31 23:59:59.5Z', 2), (3, '1950-12-31 23:59:59.999999Z', 3),
			(4, '2200-02-03 04:05:06Z', 4), (5, '0001-01-01Z', 5), (6, '9999-12-31 23:59:59.999999Z', 6);
		INSERT INTO events (id, at, amount) SELECT 10 + i, timestamptz '2000-01-31 23:59Z' + i * interval '1 month', i FROM generate_series(0, 299) i`)
	f.Check()
	f.Write("UPDATE events SET amount = amount + 1 WHERE id < 10")
	f.Check()
}

func TestTheEndsOfTimeAreCountedInAnyZone(t *testing.T) {
	f := newFixture(t)
	f.Write(`INSERT INTO events (id, at) VALUES (1, '0001-01-01Z'), (2, '9999-12-31 23:59:59.999999Z'), (3, '1900-01-01Z')`)
	f.Start(`rollups:
  - {name: west, table: events, timezone: America/New_York, measures: &all [{name: n, agg: count}, {name: cards, agg: distinct, of: card}]}
  - {name: east, table: events, timezone: Asia/Kathmandu, measures: *all}
`)
	f.Wait()
	f.Write("UPDATE events SET card = id")
	f.Wait()
	for _, r := range f.Config.Rollups {
		for _, view := range rollup.Views(r)[:4] {
			f.Expect("SELECT count(), sum(n), sum(cards) FROM "+view, "3 3 3")
		}
		audit(t, f, r.Name)
	}
}

func TestR5DaysAndHoursFollowTheZone(t *testing.T) {
	f := newFixture(t)
	f.Write(`INSERT INTO events (id, at) SELECT row_number() OVER (), start::timestamptz + i * interval '15 minutes'
		FROM unnest(ARRAY['2025-03-08Z', '2025-11-01Z', '2018-11-03Z']) start, generate_series(0, 300) i`)
	f.Start(`rollups:
  - {name: york, table: events, timezone: America/New_York, measures: &all [{name: n, agg: count}, {name: ids, agg: distinct, of: id}]}
  - {name: nepal, table: events, timezone: Asia/Kathmandu, measures: *all}
  - {name: brazil, table: events, timezone: America/Sao_Paulo, measures: *all}
`)
	f.Check()
	f.Expect("SELECT bucket, n / 4 FROM york_1d WHERE bucket IN ('2025-03-09', '2025-11-02') ORDER BY bucket", "2025-03-09 23; 2025-11-02 25")
	f.Expect("SELECT DISTINCT toMinute(toTimeZone(bucket, 'UTC')) FROM nepal_1h", "15")
	f.Write("UPDATE events SET at = at + interval '50 minutes' WHERE id % 3 = 0")
	f.Check()
}

func TestADateColumnCanBeTheTime(t *testing.T) {
	f := newFixture(t, "due")
	f.Write(scatter)
	f.Start(`rollups: [{name: r, table: events, time: due, timezone: America/New_York, measures: [{name: n, agg: count}]}]`)
	f.Check()
	f.Write("UPDATE events SET due = due + 1 WHERE id % 5 = 0")
	f.Check()
}

func TestParseTime(t *testing.T) {
	zone, _ := time.LoadLocation("America/Sao_Paulo")
	now := time.Date(2018, 11, 5, 10, 30, 0, 0, zone)
	for text, want := range map[string]string{
		" Yesterday": "2018-11-04T01:00:00-02:00", "2018-11-04": "2018-11-04T01:00:00-02:00", "-2d": "2018-11-03T00:00:00-03:00",
		"-90m": "2018-11-05T09:00:00-02:00", "2018-11-05 08:15": "2018-11-05T08:15:00-02:00", "2018-11-05t08:15:00z": "2018-11-05T08:15:00Z",
		"5/11/2018": "", "2018-02-30": "",
	} {
		got, err := rollup.ParseTime(text, zone, now)
		if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339) != want {
			t.Errorf("%q gave %v, %v; want %q", text, got, err, want)
		}
	}
}
