package dashboard_test

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/waltide/waltide/dashboard"
	"github.com/waltide/waltide/internal/status"
)

func TestMistakesInRequestsNameTheirFix(t *testing.T) {
	api := serve(t, "", dashboard.Options{}) + "/api/"
	for path, want := range map[string]struct {
		code int
		text string
	}{
		"qeury":                                      {404, "/api/query"},
		"query?region=north":                         {400, "f.DIMENSION"},
		"query?f.regoin=north":                       {400, `did you mean \"region\"`},
		"query?null=regoin":                          {400, `did you mean \"region\"`},
		"query?rollup=sales%3BDROP":                  {400, `did you mean \"sales\"`},
		"query?range=7d&from=2027-01-01":             {400, "keep one"},
		"query?range=7d&RANGE=1d":                    {400, "given twice"},
		"query?from=soon":                            {400, "is not a time"},
		"query?grain=year":                           {400, "year"},
		"query?limit=10001":                          {400, "1 to 10000"},
		"query?format=xls":                           {400, "json or csv"},
		"query?f.region=%zz":                         {400, "URL-encode"},
		"query?" + strings.Repeat("f.region&", 1001): {400, "more than 1000"},
		"stream?" + strings.Repeat("watch&", 501):    {400, "more than 500"},
		"query?Rollup=SALES&Range=Today":             {503, `"waiting":true`},
		"rows":                                       {503, "waltide wait"},
		"versions?key=1":                             {503, "waltide wait"},
	} {
		if code, body := request(t, "GET", api+path); code != want.code || !strings.Contains(body, want.text) {
			t.Errorf("%.60s gave %d %s, want %d with %s", path, code, body, want.code, want.text)
		}
	}
}

// watch opens a stream, and reads it up to the first answer.
func watch(ctx context.Context, t *testing.T, base, question string) {
	t.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, "GET", base+"/api/stream?watch="+url.QueryEscape(question), nil)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), `"answer"`); {
		if !lines.Scan() {
			t.Fatalf("the stream ended before an answer: %s", response.Status)
		}
	}
}

func TestViewersShareOneQuery(t *testing.T) {
	var readings atomic.Int32
	base := serve(t, "", dashboard.Options{Status: func(context.Context) *status.Status {
		readings.Add(1)
		return &status.Status{}
	}})
	metric := func(name string) int {
		_, text := request(t, "GET", base+"/metrics")
		return must(strconv.Atoi(regexp.MustCompile(`waltide_dashboard_` + name + `\{.*\} (\d+)`).FindStringSubmatch(text)[1]))
	}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	for range 25 {
		watch(ctx, t, base, "query?measures=orders&range=7d")
		watch(ctx, t, base, "query?range=7d&measures=orders")
	}
	if readings.Load() != 0 {
		t.Error("the status was read although nobody asked for it")
	}
	// A slow machine may see a refresh or two meanwhile.
	if viewers, queries := metric("viewers"), metric("queries_total"); viewers != 50 || queries < 1 || queries > 5 {
		t.Errorf("%d viewers caused %d queries, want 50 and 1", viewers, queries)
	}
	leave()
	eventually(t, func() string {
		if metric("viewers") > 0 {
			return "viewers who have left are still counted"
		}
		return ""
	})
}
