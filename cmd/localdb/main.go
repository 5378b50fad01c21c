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
	"strings"
	"syscall"
	"time"

	"github.com/waltide/waltide/internal/testdb"
)

func main() {
	durable := flag.Bool("durable", false, "turn PostgreSQL's fsync on")
	containers := flag.Bool("containers", false, "run the official images in Docker, in place of local processes")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: localdb [flags] [COMMAND [ARG...]]")
		flag.PrintDefaults()
	}
	flag.Parse()

	provide := asProcesses
	if *containers {
		provide = inContainers
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := provide(ctx, *durable, func(s servers) error { return run(ctx, s, flag.Args()) })
	interrupted := ctx.Err() != nil
	stop()
	if err == nil || interrupted {
		return
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	fmt.Fprintln(os.Stderr, "localdb:", err)
	os.Exit(2)
}

// servers holds URLs. That of clickHouse lacks only a database's name.
type servers struct{ postgres, clickHouse, clickHouseHTTP string }

func asProcesses(ctx context.Context, durable bool, use func(servers) error) error {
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
	return use(servers{postgres.URL("postgres"), clickHouse.URL(""), "http://" + clickHouse.HTTPAddr()})
}

func run(ctx context.Context, s servers, command []string) error {
	variables := []string{"WALTIDE_SOURCE=" + s.postgres, "WALTIDE_CLICKHOUSE=" + s.clickHouse + "waltide"}
	if len(command) == 0 {
		fmt.Println("export", strings.Join(variables, " "))
		<-ctx.Done()
		return nil
	}
	fmt.Fprintln(os.Stderr, "To reach these servers from another terminal:\n  export", strings.Join(variables, " "))
	variables = append(variables, "WALTIDE_CLICKHOUSE_HTTP="+s.clickHouseHTTP,
		testdb.PostgresVariable+"="+s.postgres, testdb.ClickHouseVariable+"="+s.clickHouse+"system")

	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), variables...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd.Run()
}
