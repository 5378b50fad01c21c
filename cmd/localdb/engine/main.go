// Command engine runs the ClickHouse command line out of libchdb, ClickHouse's engine as a shared library.
// Package testdb builds and starts it. It is a program of its own because loading a library needs a dynamic binary.
//
//	engine LIBRARY [CLICKHOUSE ARGUMENT...]
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/ebitengine/purego"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "engine:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: engine LIBRARY [CLICKHOUSE ARGUMENT...]")
	}
	library, err := purego.Dlopen(args[0], purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return err
	}
	var (
		handleSignals func(enabled int32)
		commandLine   func(argc int32, argv **byte) uintptr
		resultError   func(result uintptr) string
	)
	purego.RegisterLibFunc(&handleSignals, library, "chdb_set_signal_handlers_enabled")
	purego.RegisterLibFunc(&commandLine, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&resultError, library, "chdb_result_error")

	var argv []*byte
	for _, arg := range append([]string{"clickhouse"}, args[1:]...) {
		argv = append(argv, &append([]byte(arg), 0)[0])
	}
	argv = append(argv, nil)

	runtime.LockOSThread()
	handleSignals(0) // ClickHouse's handlers would replace the Go runtime's.
	result := commandLine(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	if message := resultError(result); message != "" {
		return errors.New(message)
	}
	return nil
}
