package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// TestScenarios runs each folder under scenarios. Its scenario.sql is SQL for the source, broken up by directives:
//
//	--! start, stop, kill    start `waltide run`, end it in order, or kill it
//	--! same                 wait, then compare every view with its table
//	--! wait [CODE PHRASE]   run `waltide wait`
//	--! loads N              N copies of a table have been made so far
//	--! config FILE          use another config from the next start
//	--! compare TABLE VIEW [LEFT-OUT COLUMN...]
//	--! copy QUERY => ROWS   ClickHouse's answer, with " " between values and "; " between rows
//	--! exit CODE ARGS => PHRASE
//	--! on NAME              send what follows over another connection
//	--! next                 only ends a batch of statements, which is otherwise one transaction
//
// The config is the folder's waltide.yaml, or else mirrors the table t. A scenario that says "REPLICA IDENTITY;"
// runs three times: as it is, with a sort key that is not the key, and with that under REPLICA IDENTITY FULL.
func TestScenarios(t *testing.T) {
	t.Parallel()
	scripts, _ := filepath.Glob("scenarios/*/scenario.sql")
	if len(scripts) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range scripts {
		script, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		variants := map[string]*strings.Replacer{"key": strings.NewReplacer("IDENTITY;", "IDENTITY DEFAULT;", "ORDER_BY", "order_by: []")}
		if strings.Contains(string(script), "IDENTITY;") {
			variants["sorted"] = strings.NewReplacer("IDENTITY;", "IDENTITY DEFAULT;", "ORDER_BY", "order_by: [s]")
			variants["full"] = strings.NewReplacer("IDENTITY;", "IDENTITY FULL;", "ORDER_BY", "order_by: [s]")
		}
		for name, variant := range variants {
			t.Run(filepath.Base(filepath.Dir(path))+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := &scenario{rig: newRig(t), folder: filepath.Dir(path), variant: variant}
				s.play(string(script))
			})
		}
	}
}

type scenario struct {
	*rig
	folder  string
	variant *strings.Replacer
}

func (s *scenario) useConfig(file string) {
	yaml, err := os.ReadFile(filepath.Join(s.folder, file))
	if err != nil && file == "waltide.yaml" {
		yaml, err = []byte("tables: [{name: t, ORDER_BY}]"), nil
	}
	s.must(err)
	s.configure(s.variant.Replace(string(yaml)))
}

func (s *scenario) play(script string) {
	s.useConfig("waltide.yaml")
	connections := map[string]*pgx.Conn{"": s.conn()}
	var batch strings.Builder
	on := ""
	for line := range strings.Lines(s.variant.Replace(script) + "\n--! next") {
		directive, isDirective := strings.CutPrefix(strings.TrimSpace(line), "--! ")
		if !isDirective {
			batch.WriteString(line)
			continue
		}
		if err := connections[on].PgConn().Exec(s.t.Context(), batch.String()).Close(); err != nil {
			s.t.Fatalf("%v\nin: %s", err, batch.String())
		}
		batch.Reset()
		s.t.Log(directive)
		if name, ok := strings.CutPrefix(directive, "on "); !ok {
			s.follow(directive)
		} else if on = name; connections[on] == nil {
			connections[on] = s.connect()
		}
	}
}

func (s *scenario) follow(directive string) {
	verb, rest, _ := strings.Cut(directive, " ")
	before, expected, _ := strings.Cut(rest, "=>")
	words, expected := strings.Fields(before), strings.TrimSpace(expected)
	number := func() int {
		n, err := strconv.Atoi(words[0])
		s.must(err)
		return n
	}
	switch verb {
	case "next":
	case "start":
		s.start()
	case "stop":
		s.stop()
	case "kill":
		s.kill()
	case "same":
		s.same()
	case "wait":
		if rest == "" {
			s.wait()
		} else {
			s.expect(number(), []string{"wait", "--timeout", waitTimeout()}, strings.Join(words[1:], " "))
		}
	case "config":
		s.useConfig(rest)
	case "compare":
		s.sameTable(words[0], words[1], words[2:]...)
	case "exit":
		s.expect(number(), words[1:], expected)
	case "loads":
		s.eventually("the loads are logged", func() bool { return s.loads() >= number() })
		if s.loads() != number() {
			s.t.Fatalf("%d loads, want %d", s.loads(), number())
		}
	case "copy":
		at := strings.LastIndex(rest, "=>")
		if got, want := s.chValue(rest[:at]), strings.TrimSpace(rest[at+2:]); got != want {
			s.t.Fatalf("%s\ngives %s\nwant  %s", rest[:at], got, want)
		}
	default:
		s.t.Fatalf("unknown directive %q", directive)
	}
}
