// Command localdb starts a throwaway PostgreSQL and ClickHouse, and removes them when it ends.
//
//	localdb                    prints the servers' URLs and waits for Ctrl-C
//	localdb COMMAND [ARG...]   runs the command with WALTIDE_SOURCE and WALTIDE_CLICKHOUSE set, and exits as it does
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/waltide/waltide/internal/testdb"
)

func main() {
	durable := flag.Bool("durable", false, "turn PostgreSQL's fsync on")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: localdb [flags] [COMMAND [ARG...]]")
		flag.PrintDefaults()
	}
	flag.Parse()

	err := run(*durable, flag.Args())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "localdb:", err)
		os.Exit(2)
	}
}

func run(durable bool, command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	postgres, err := testdb.StartPostgres(ctx, testdb.PostgresOptions{Durable: durable})
	if err != nil {
		return err
	}
	defer postgres.Close()
	clickHouse, err := testdb.StartClickHouse(ctx, testdb.ClickHouseOptions{})
	if err != nil {
		return err
	}
	defer clickHouse.Close()

	variables := []string{
		"WALTIDE_SOURCE=" + postgres.URL("postgres"),
		"WALTIDE_CLICKHOUSE=" + clickHouse.URL("waltide"),
		"WALTIDE_CLICKHOUSE_HTTP=http://" + clickHouse.HTTPAddr(),
	}
	if len(command) == 0 {
		for _, variable := range variables {
			fmt.Println("export", variable)
		}
		<-ctx.Done()
		return nil
	}

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), variables...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd.Run()
}
