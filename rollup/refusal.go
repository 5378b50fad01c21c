package rollup

import (
	"errors"
	"regexp"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/waltide/waltide/sink"
)

// quotedQuery matches the parts of a server's message that repeat the generated SQL, which the user never wrote.
var quotedQuery = regexp.MustCompile(`(?s)[.:]? ?(?:[Ii]n scope |in query |: while executing |\(at |Expected one of|: In scope ).*?(\. Maybe you meant.*)?$`)

// Refusal says why ClickHouse rejected a statement that it would reject again. It is "" for any other error.
func Refusal(err error) string {
	exception, ok := errors.AsType[*clickhouse.Exception](err)
	if !ok || sink.HasCode(err, proto.ErrTooManyParts, proto.ErrMemoryLimitExceeded, proto.ErrTimeoutExceeded, proto.ErrQueryWasCancelled,
		proto.ErrTooManySimultaneousQueries, proto.ErrQueryWithSameIDIsAlreadyRunning, proto.ErrAborted, proto.ErrNetworkError,
		proto.ErrSocketTimeout, proto.ErrNotEnoughSpace, proto.ErrTableIsReadOnly, proto.ErrTableIsDropped, proto.ErrUnknownDatabase) {
		return ""
	}
	message := []rune(strings.Join(strings.Fields(quotedQuery.ReplaceAllString(exception.Message, "$1")), " "))
	return string(message[:min(len(message), 400)])
}
