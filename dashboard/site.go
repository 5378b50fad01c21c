package dashboard

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/waltide/waltide/internal/config"
)

// site is all of the config that a browser learns. It holds no address and no secret.
type site struct {
	Name string `json:"name"`
	// Started tells an open page that another process, perhaps with another config, now answers.
	Started string             `json:"started"`
	Pages   []config.Dashboard `json:"pages"`
	Rollups []siteRollup       `json:"rollups"`
	Buttons []Button           `json:"buttons"`
}

type siteRollup struct {
	Name             string        `json:"name"`
	Table            string        `json:"table"`
	Time             string        `json:"time"`
	Timezone         string        `json:"timezone"`
	FreshnessSeconds float64       `json:"freshness_seconds"`
	Dimensions       []string      `json:"dimensions"`
	Measures         []siteMeasure `json:"measures"`
}

type siteMeasure struct {
	Name        string `json:"name"`
	Agg         string `json:"agg"`
	Description string `json:"description"`
	// Exact measures are slower than the others.
	Exact bool `json:"exact"`
	// Share is true of a part over its whole, which reads best as a percentage.
	Share bool `json:"share"`
	// Currencies are the dimensions by which the measure always comes.
	Currencies []string `json:"currencies"`
	// Terms are the measures that a ratio divides.
	Terms []string `json:"terms"`
}

func newSite(cfg *config.Config, demo *Demo) site {
	s := site{Name: cfg.Name, Started: time.Now().UTC().Format(time.RFC3339Nano), Pages: pages(cfg), Rollups: []siteRollup{}, Buttons: []Button{}}
	if demo != nil {
		s.Buttons = append(s.Buttons, demo.Buttons...)
	}
	for _, r := range cfg.Rollups {
		described := siteRollup{
			Name: r.Name, Table: r.Table.String(), Time: r.Time, Timezone: r.Timezone,
			FreshnessSeconds: time.Duration(r.Freshness).Seconds(), Dimensions: append([]string{}, r.Dimensions...),
		}
		for _, m := range r.Measures {
			terms := []string{}
			if m.Agg == config.Ratio {
				terms = []string{m.Of, m.Per}
			}
			described.Measures = append(described.Measures, siteMeasure{
				Name: m.Name, Agg: m.Agg, Description: m.Description, Terms: terms,
				Exact: r.Exact(m), Share: isShare(r, m), Currencies: append([]string{}, r.CurrencyDimensions(m)...),
			})
		}
		s.Rollups = append(s.Rollups, described)
	}
	return s
}

// isShare recognises a ratio of one aggregate over some rows to the same aggregate over others.
func isShare(r config.Rollup, m config.Measure) bool {
	if m.Agg != config.Ratio {
		return false
	}
	of, per := r.Terms(m)
	return of.Agg == per.Agg && of.Of == per.Of && of.Where != ""
}

// pages returns the configured dashboards, and one for each rollup that has none, with what they leave out filled in.
func pages(cfg *config.Config) []config.Dashboard {
	all := append([]config.Dashboard{}, cfg.Dashboards...)
	for _, r := range cfg.Rollups {
		if slices.ContainsFunc(all, func(d config.Dashboard) bool { return d.Rollup == r.Name }) {
			continue
		}
		page := config.Dashboard{Name: r.Name, Rollup: r.Name}
		for page.Name == config.PipelinePage || slices.ContainsFunc(all, func(d config.Dashboard) bool { return strings.EqualFold(d.Name, page.Name) }) {
			page.Name += "_rollup"
		}
		all = append(all, page)
	}
	for i := range all {
		page := &all[i]
		r, _ := cfg.Rollup(page.Rollup)
		page.Description = cmp.Or(page.Description, r.Description)
		page.Range = cmp.Or(page.Range, "30d")
		if page.Filters == nil {
			page.Filters = r.Dimensions
		}
		if len(page.Widgets) == 0 {
			page.Widgets = defaultWidgets(r)
		}
	}
	return all
}
