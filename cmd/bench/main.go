//go:build linux

// Command bench measures the waltide binary, and ClickHouse's MaterializedPostgreSQL engine beside it, on fresh local
// servers with fsync on. It reads /proc, so it needs Linux. docs/performance.md describes each workload.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

type settings struct {
	binary   string
	runs     int
	scale    float64
	duration time.Duration
	only     string
}

func main() {
	log.SetFlags(log.Ltime)
	var s settings
	flag.StringVar(&s.binary, "waltide", "bin/waltide", "the binary to measure")
	flag.IntVar(&s.runs, "runs", 3, "runs of each contender")
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the size of each workload")
	flag.DurationVar(&s.duration, "duration", 15*time.Second, "length of a run under live writes")
	flag.StringVar(&s.only, "only", "", "measure one contender alone: waltide or peer")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, s, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "usage: bench [flags] [all | WORKLOAD[=SIZE]...]\nexample: bench -runs 5 snapshot=30M backlog\n\n")
	flag.PrintDefaults()
	fmt.Fprintf(os.Stderr, "\nWorkloads (by default: %s):\n", defaultWorkloads)
	for _, w := range workloads() {
		fmt.Fprintf(os.Stderr, "  %-22s %s\n", w.name, w.title())
	}
}

func run(ctx context.Context, s settings, args []string) error {
	if s.runs < 1 || !(s.scale > 0) || s.duration < time.Second {
		return errors.New("-runs must be at least 1, -scale above 0, and -duration at least 1s")
	}
	if s.only != "" && s.only != waltideName && s.only != peerName {
		return fmt.Errorf("-only is %q; give %s or %s", s.only, waltideName, peerName)
	}
	if len(args) == 0 {
		args = strings.Fields(defaultWorkloads)
	}
	chosen, err := choose(args, s.scale)
	if err != nil {
		return err
	}
	var failures []error
	for i, w := range chosen {
		if err := measure(ctx, s, w, i == 0); err != nil {
			log.Printf("%s failed", w.name)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}

// measure gives each workload a source of its own, so that none inherits another's WAL or slots.
func measure(ctx context.Context, s settings, w workload, first bool) error {
	if w.roundTrip() > 0 && os.Getenv(isolatedVariable) == "" {
		return measureIsolated(ctx, s, w)
	}
	log.Printf("%s: %s", w.name, w.title())
	l, err := openLab(ctx, s, w.roundTrip())
	if err != nil {
		return err
	}
	defer l.close()
	if first {
		machine, err := l.describe(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%s\nMedians of %d runs, with the least and the greatest.\n", machine, s.runs)
	}
	if err := w.run(ctx, l, w.size); err != nil {
		return err
	}
	fmt.Printf("\n%s: %s\n%s", w.name, w.title(), &l.report)
	return nil
}
