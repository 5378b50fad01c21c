//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"
)

// A link is a tunnel device that delays each packet and turns it round, so that farAddress is this machine seen from
// a distance. A proxy would not do: it acknowledges at once, and so hides what a small TCP window costs.
// The device lives in a network namespace of the benchmark's own, which has no route to anywhere else.
const (
	nearAddress = "192.0.2.1"
	farAddress  = "192.0.2.2"

	// isolatedVariable tells the benchmark that it is the copy inside the namespace.
	isolatedVariable = "WALTIDE_BENCH_ISOLATED"
	linkMTU          = 1500
	packetsInFlight  = 1 << 14
)

// measureIsolated runs the benchmark again, for one workload, in a new network namespace.
func measureIsolated(ctx context.Context, s settings, w workload) error {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "-waltide", s.binary, "-only", s.only, "-runs", fmt.Sprint(s.runs),
		fmt.Sprintf("%s=%d", w.name, w.size))
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	if errors.Is(err, os.ErrPermission) {
		return errors.New("this workload makes a network namespace, so run it as root")
	}
	return err
}

// openLink brings up the namespace's devices, and carries packets until the process ends.
func openLink(roundTrip time.Duration) error {
	tunnel, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open /dev/net/tun: %w", err)
	}
	request, err := unix.NewIfreq("link")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(tunnel, unix.TUNSETIFF, request); err != nil {
		return err
	}
	configure := exec.Command("ip", "-batch", "-")
	configure.Stdin = strings.NewReader(fmt.Sprintf(
		"link set lo up\naddress add %s peer %s dev link\nlink set dev link mtu %d txqueuelen %d up\n",
		nearAddress, farAddress, linkMTU, packetsInFlight))
	if out, err := configure.CombinedOutput(); err != nil {
		return fmt.Errorf("ip, from iproute2: %w\n%s", err, out)
	}
	go carry(tunnel, roundTrip/2)
	return nil
}

func carry(tunnel int, delay time.Duration) {
	type packet struct {
		due   time.Time
		bytes []byte
	}
	inFlight := make(chan packet, packetsInFlight)
	defer close(inFlight)
	go func() {
		for p := range inFlight {
			for wait := time.Until(p.due); wait > 0; wait = time.Until(p.due) {
				_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(wait))), nil) // Go's timers round to milliseconds.
			}
			_, _ = unix.Write(tunnel, p.bytes) // TCP sends a lost packet again.
		}
	}()
	buffer := make([]byte, linkMTU)
	for {
		n, err := unix.Read(tunnel, buffer)
		if err != nil {
			return
		}
		if buffer[0]>>4 == 4 {
			// Swapping an IPv4 header's two addresses leaves every checksum as it was.
			inFlight <- packet{time.Now().Add(delay), slices.Concat(buffer[:12], buffer[16:20], buffer[12:16], buffer[20:n])}
		}
	}
}

// reportRoundTrip measures the idle link.
func (l *lab) reportRoundTrip(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, l.contendersSourceURL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	samples := make([]time.Duration, 50)
	for i := range samples {
		if samples[i], err = timed(func() error { return conn.Ping(ctx) }); err != nil {
			return err
		}
	}
	l.report.addPercentiles("round trip", floorName, samples, 50)
	return nil
}
