package dashboard

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waltide/waltide/internal/config"
	"github.com/waltide/waltide/internal/fault"
	"github.com/waltide/waltide/rollup"
)

const (
	// filterPrefix, followed by a dimension, names a parameter that lists the values to keep.
	filterPrefix    = "f."
	maxFilterValues = 1000
)

// parameters is a query string in which every name is known. A misspelt filter must not give a wider total.
type parameters struct{ url.Values }

func parseParameters(query string, known []string) (parameters, error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return parameters{}, fault.New("the query string is malformed: %.100s", err).WithFix("URL-encode each value")
	}
	p := parameters{url.Values{}}
	for name, values := range given {
		if len(values) > maxFilterValues {
			return p, fault.New("%.80q is given more than %d times", name, maxFilterValues).WithFix("ask in several requests")
		}
		if !strings.HasPrefix(name, filterPrefix) || !slices.Contains(known, filterPrefix) {
			i, unknown := config.Choose("parameter", name, known)
			if unknown != nil {
				return p, unknown.WithFix("this endpoint takes: %s", cmp.Or(strings.Replace(strings.Join(known, ", "), "f.", "f.DIMENSION", 1), "none"))
			}
			name = known[i]
		}
		p.Values[name] = append(p.Values[name], values...)
	}
	for _, name := range []string{"rollup", "range", "from", "to", "grain", "limit", "format", "table", "dimension", "search"} {
		if len(p.Values[name]) > 1 {
			return p, fault.New("%s is given twice", name).WithFix("keep one")
		}
	}
	return p, nil
}

// list reads names that are repeated, or separated by commas. A name in whole is not split.
func (p parameters) list(name string, whole []string) []string {
	var names []string
	for _, value := range p.Values[name] {
		if slices.Contains(whole, strings.TrimPrefix(value, "-")) {
			names = append(names, value)
			continue
		}
		for part := range strings.SplitSeq(value, ",") {
			if part = strings.TrimSpace(part); part != "" {
				names = append(names, part)
			}
		}
	}
	return names
}

func (p parameters) limit(standard, most int) (int, error) {
	if !p.Has("limit") {
		return standard, nil
	}
	limit, err := strconv.Atoi(strings.TrimSpace(p.Get("limit")))
	if err != nil || limit < 1 || limit > most {
		return 0, fault.New("%.40q is not a limit", p.Get("limit")).WithFix("give 1 to %d rows", most)
	}
	return limit, nil
}

func (p parameters) rollup(cfg *config.Config) (config.Rollup, error) {
	if !p.Has("rollup") && len(cfg.Rollups) == 1 {
		return cfg.Rollups[0], nil
	}
	r, unknown := cfg.Rollup(p.Get("rollup"))
	if unknown != nil {
		return r, unknown
	}
	return r, nil
}

func (p parameters) filters(r config.Rollup) ([]rollup.Filter, error) {
	byDimension := map[string]rollup.Filter{}
	add := func(name string, values []string, null bool) error {
		dimension, unknown := r.Dimension(name)
		if unknown != nil {
			return unknown
		}
		before := byDimension[dimension]
		byDimension[dimension] = rollup.Filter{Dimension: dimension, Values: append(before.Values, values...), Null: before.Null || null}
		return nil
	}
	var errs []error
	for name, values := range p.Values {
		if dimension, ok := strings.CutPrefix(name, filterPrefix); ok {
			errs = append(errs, add(dimension, values, false))
		}
	}
	for _, dimension := range p.list("null", r.Dimensions) {
		errs = append(errs, add(dimension, nil, true))
	}
	return slices.SortedFunc(maps.Values(byDimension), func(a, b rollup.Filter) int { return strings.Compare(a.Dimension, b.Dimension) }), errors.Join(errs...)
}

// bounds resolves the range against the clock, which a watched question does anew for each answer.
func (p parameters) bounds(now time.Time) (from, to time.Time, err error) {
	if p.Has("range") {
		if p.Has("from") || p.Has("to") {
			return from, to, fault.New("range cannot be used together with from or to").WithFix("keep one or the other")
		}
		var span config.Span
		if err := span.UnmarshalText([]byte(p.Get("range"))); err != nil {
			return from, to, err
		}
		from, to = span.Bounds(now)
		return from, to, nil
	}
	if p.Has("from") {
		from, err = rollup.ParseTime(p.Get("from"), now.Location(), now)
	}
	if p.Has("to") && err == nil {
		to, err = rollup.ParseTime(p.Get("to"), now.Location(), now)
	}
	return from.In(now.Location()), to.In(now.Location()), err
}
