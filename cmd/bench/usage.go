//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
)

const (
	mebibyte       = 1 << 20
	ticksPerSecond = 100 // The unit of /proc's times.
)

// reading is what the three programs have used up to one instant.
type reading struct {
	at                            time.Time
	postgres, clickHouse, waltide consumption
}

type consumption struct {
	cpuSeconds   float64
	peakResident float64 // In MiB. PostgreSQL's is not reported: it is mostly shared buffers, touched by whoever came first.
}

// read takes a reading. A nil process stands for a waltide that is not running.
func (l *lab) read(d *destination, waltide *os.Process) (reading, error) {
	r := reading{at: time.Now()}
	processes, err := procfs.AllProcs()
	if err != nil {
		return r, err
	}
	programs := map[int]*consumption{l.postgres.PID(): &r.postgres, d.server.PID(): &r.clickHouse}
	if waltide != nil {
		programs[waltide.Pid] = &r.waltide
	}
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil {
			continue // It has just ended.
		}
		// PostgreSQL has a child for each connection. An ended child's time has passed to its parent.
		program := cmp.Or(programs[stat.PID], programs[stat.PPID])
		if program == nil {
			continue
		}
		program.cpuSeconds += stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
		if status, err := process.NewStatus(); err == nil {
			program.peakResident = max(program.peakResident, float64(status.VmHWM)/mebibyte)
		}
	}
	return r, nil
}

// begin waits until a running contender's server is quiet, and takes the reading from which a run is measured.
func (l *lab) begin(ctx context.Context, c contender) (reading, error) {
	if err := c.clickHouse().settle(ctx); err != nil {
		return reading{}, err
	}
	const resetPeakResident = "5"
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", c.clickHouse().server.PID()), []byte(resetPeakResident), 0); err != nil {
		return reading{}, err
	}
	return c.read()
}

func (l *lab) reportUsage(kind string, before, after reading) {
	l.report.add("PostgreSQL CPU seconds", kind, after.postgres.cpuSeconds-before.postgres.cpuSeconds)
	l.report.add("ClickHouse CPU seconds", kind, after.clickHouse.cpuSeconds-before.clickHouse.cpuSeconds)
	if kind == waltideName {
		l.report.add("waltide CPU seconds", kind, after.waltide.cpuSeconds-before.waltide.cpuSeconds)
	}
	l.report.add("ClickHouse peak MiB", kind, after.clickHouse.peakResident)
	if kind == waltideName {
		l.report.add("waltide peak MiB", kind, after.waltide.peakResident)
	}
}
