//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
)

// report collects one workload's figures, each with a value for each run of each contender.
type report struct {
	figures []string // In order of arrival.
	values  map[cell][]float64
	notes   []string
}

type cell struct{ figure, kind string }

func (r *report) add(figure, kind string, value float64) {
	if r.values == nil {
		r.values = map[cell][]float64{}
	}
	if !slices.Contains(r.figures, figure) {
		r.figures = append(r.figures, figure)
	}
	r.values[cell{figure, kind}] = append(r.values[cell{figure, kind}], value)
}

func (r *report) addRate(kind string, elapsed time.Duration, size int64, unit string) {
	r.add("seconds", kind, elapsed.Seconds())
	r.add(unit+" a second", kind, float64(size)/elapsed.Seconds())
}

// addPercentiles adds figures such as "status, p95 ms" from one run's samples.
func (r *report) addPercentiles(what, kind string, samples []time.Duration, percents ...float64) {
	for _, percent := range percents {
		r.add(fmt.Sprintf("%s, p%g ms", what, percent), kind, milliseconds(percentile(samples, percent)))
	}
}

func (r *report) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...) + "\n"; !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

func (r *report) String() string {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.SuppressEmptyColumns()
	t.AppendHeader(table.Row{"", waltideName, peerName, "waltide / peer", floorName})
	for _, figure := range r.figures {
		ours, theirs := r.values[cell{figure, waltideName}], r.values[cell{figure, peerName}]
		ratio := ""
		if len(ours) > 0 && len(theirs) > 0 && median(theirs) > 0 {
			ratio = fmt.Sprintf("%.2f", median(ours)/median(theirs))
		}
		t.AppendRow(table.Row{figure, summary(ours), summary(theirs), ratio, summary(r.values[cell{figure, floorName}])})
	}
	return t.Render() + "\n" + strings.Join(r.notes, "")
}

func summary(values []float64) string {
	switch len(values) {
	case 0:
		return ""
	case 1:
		return rounded(values[0])
	}
	return fmt.Sprintf("%s (%s–%s)", rounded(median(values)), rounded(slices.Min(values)), rounded(slices.Max(values)))
}

// rounded keeps about three digits.
func rounded(value float64) string {
	switch {
	case value >= 100:
		unit := math.Pow(10, math.Floor(math.Log10(value))-2)
		return humanize.Comma(int64(math.Round(value/unit) * unit))
	case value == math.Trunc(value):
		return fmt.Sprint(value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is the least sample that is no less than that percentage of the samples.
func percentile(samples []time.Duration, percent float64) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[int(math.Ceil(percent*float64(len(sorted))/100))-1]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
