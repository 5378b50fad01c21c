package sink

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Parameters holds text that came from a request. It travels beside the query, never in it.
type Parameters []string

func parameterName(i int) string { return fmt.Sprint("_cdc_p", i) }

// The values go in hexadecimal, since the server would read escapes in them.
func placeholder(i int) string { return "unhex({" + parameterName(i) + ":String})" }

// Add returns an expression for the text.
func (p *Parameters) Add(text string) string {
	*p = append(*p, text)
	return placeholder(len(*p) - 1)
}

// Bind attaches the values to the queries that run under the result.
func (p Parameters) Bind(ctx context.Context) context.Context {
	values := clickhouse.Parameters{}
	for i, text := range p {
		values[parameterName(i)] = hex.EncodeToString([]byte(text))
	}
	return clickhouse.Context(ctx, clickhouse.WithParameters(values))
}

// Inline writes the values into a query, for a person to read or to run.
func (p Parameters) Inline(sql string) string {
	var pairs []string
	for i, text := range p {
		pairs = append(pairs, placeholder(i), Literal(text))
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}
