//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"
)

// The report's columns.
const (
	waltideName = "waltide"
	peerName    = "peer"
	floorName   = "floor"
)

// contender is one copy of a dataset, with a slot and a ClickHouse server of its own.
type contender interface {
	kind() string
	clickHouse() *destination
	// start begins to replicate, or resumes. The server must be open.
	start(ctx context.Context) error
	// catchUp returns once the copy has been found equal to the source, with a reading from when it got there.
	catchUp(ctx context.Context, e expectation) (reading, error)
	read() (reading, error)
	// stop ends the contender's own process, if it has one.
	stop() error
}

// contenders returns a fresh copy for each run of each kind, in an order in which neither kind always goes first.
func (l *lab) contenders(data dataset, withRollups, withPeer bool) ([]contender, error) {
	var all []contender
	for run := range l.runs {
		var pair []contender
		if l.only != peerName {
			pipeline, err := l.newPipeline(fmt.Sprint("run_", run), data, withRollups)
			if err != nil {
				return nil, err
			}
			pair = append(pair, pipeline)
		}
		if l.only != waltideName && withPeer {
			pair = append(pair, &peer{lab: l, data: data})
		}
		if run%2 == 1 {
			slices.Reverse(pair)
		}
		all = append(all, pair...)
	}
	return all, nil
}

// launch starts a contender on its server, and returns a reading from between the two.
func (l *lab) launch(ctx context.Context, c contender) (reading, error) {
	if err := c.clickHouse().open(ctx, l); err != nil {
		return reading{}, err
	}
	before, err := c.read()
	if err != nil {
		return before, err
	}
	return before, c.start(ctx)
}

func retire(c contender) error {
	defer c.clickHouse().close()
	return c.stop()
}

// race launches a contender, reports what it took to catch up with that many rows or changes, and retires it.
func (l *lab) race(ctx context.Context, c contender, e expectation, size int64, unit string) error {
	before, err := l.launch(ctx, c)
	if err != nil {
		return err
	}
	after, err := c.catchUp(ctx, e)
	switch {
	case errors.Is(err, errDiffers) && c.kind() == peerName:
		l.report.note("The peer has no time for a run in which %v.", err)
	case err != nil:
		return fmt.Errorf("%s: %w", c.kind(), err)
	default:
		elapsed := after.at.Sub(before.at)
		log.Printf("  %s: %v", c.kind(), elapsed.Round(time.Millisecond))
		l.report.addRate(c.kind(), elapsed, size, unit)
		l.reportUsage(c.kind(), before, after)
	}
	return retire(c)
}

// floor reports the time that PostgreSQL alone needs for some statements.
func (l *lab) floor(ctx context.Context, size int64, unit string, statements ...string) error {
	for range l.runs {
		elapsed, err := timed(func() error { return l.onSource(ctx, statements...) })
		if err != nil {
			return err
		}
		l.report.addRate(floorName, elapsed, size, unit)
	}
	return nil
}

// confirm fails unless a contender's copy comes to equal the source, whose writes must have ended.
func (l *lab) confirm(ctx context.Context, c contender, data dataset, lastRow int64) error {
	e, err := l.expect(ctx, data, lastRow)
	if err == nil {
		_, err = c.catchUp(ctx, e)
	}
	return err
}
