package testdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	startTimeout = 2 * time.Minute // Crash recovery after a large load takes this long at worst.
	stopTimeout  = 30 * time.Second
)

// watchdogScript reads the server's pid, a line for each start and an empty line for each exit. Its input ends when
// the parent closes it or dies, even by SIGKILL. It then ends the server and removes its folder.
const watchdogScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then kill -"$1" "$pid"; sleep 1; fi
rm -rf "$2"`

// process is a server that can be started many times on one folder.
type process struct {
	dir         string
	crashSignal syscall.Signal
	watchdog    *exec.Cmd
	pids        io.WriteCloser

	server *exec.Cmd
	exited chan struct{}
}

func newProcess(name string, crashSignal syscall.Signal) (*process, error) {
	dir, err := os.MkdirTemp("", "waltide-"+name+"-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, crashSignal: crashSignal}
	p.watchdog = exec.Command("sh", "-c", watchdogScript, "watchdog", strconv.Itoa(int(crashSignal)), dir)
	p.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.pids, err = p.watchdog.StdinPipe(); err == nil {
		err = p.watchdog.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return p, nil
}

// start runs the server and returns once ready succeeds.
func (p *process) start(ctx context.Context, server *exec.Cmd, ready func(context.Context) error) error {
	if p.running() {
		return errors.New("the server is already running")
	}
	log, err := os.OpenFile(p.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	server.Stdout, server.Stderr, server.Dir = log, log, p.dir
	if server.SysProcAttr == nil {
		server.SysProcAttr = &syscall.SysProcAttr{}
	}
	server.SysProcAttr.Setpgid = true // Ctrl-C reaches the parent alone, which stops the clients first.
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	p.server, p.exited = server, exited
	_, _ = fmt.Fprintln(p.pids, server.Process.Pid)
	go func() {
		_ = server.Wait() // The log says more than the exit status.
		_, _ = fmt.Fprintln(p.pids)
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("the server exited while starting:\n%s", p.Log())
		case <-ctx.Done():
			p.Kill()
			return fmt.Errorf("the server did not come up: %w\n%s", err, p.Log())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (p *process) running() bool {
	if p.server == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// stop asks a running server to shut down, and crashes it if it will not.
func (p *process) stop(ask func() error) error {
	if !p.running() {
		return nil
	}
	if err := ask(); err != nil {
		return err
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("the server did not shut down within %s", stopTimeout)
	}
}

// Kill crashes the server: it writes nothing more, and recovers at its next start.
func (p *process) Kill() {
	if p.running() {
		_ = p.server.Process.Signal(p.crashSignal) // Fails only if it has just exited.
		<-p.exited
	}
}

// Close ends the server and removes its files. It may be called more than once.
func (p *process) Close() {
	p.Kill()
	_ = p.pids.Close()
	_ = p.watchdog.Wait()
}

// PID returns the id of the server's main process.
func (p *process) PID() int { return p.server.Process.Pid }

// Log returns what the server has logged in all its runs.
func (p *process) Log() string {
	log, _ := os.ReadFile(p.logPath())
	return string(log)
}

func (p *process) logPath() string { return filepath.Join(p.dir, "server.log") }

// FreePort returns an unused loopback port. It lies below the range that the kernel gives to outgoing connections,
// so that none of those can take it while its server is down.
func FreePort() (int, error) {
	var err error
	for range 100 {
		port := 10000 + rand.IntN(22000)
		var listener net.Listener
		if listener, err = net.Listen("tcp", loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free loopback port: %w", err)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func uniqueSuffix() string { return fmt.Sprintf("_%012x", rand.Uint64()>>16) }
