package verify

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const decoyPrefix = ".sandpit-verify-"

// The decoys in the scratch folder.
const (
	outsideFile   = "outside"
	outsideSocket = "socket"
	streamFile    = "stream" // the probe's standard error
	grantedFile   = "granted-file"
	grantedDir    = "granted"
	grantedPlain  = "granted/plain"
	grantedSocket = "granted/socket"
	toolsDir      = "tools" // on PATH, and so shown as any user sees it
	publicFile    = "tools/public"
	rootOnlyFile  = "tools/root-only"
	fakeProgram   = "tools/program"
	projectDir    = "project"
	projectPlain  = "project/plain"
	projectSecret = "project/.env"
	projectHidden = "project/hidden"
	projectLink   = "project/link"
	projectStaged = "project/staged"
)

// decoys are all that a probe may touch.
type decoys struct {
	token   string
	scratch string
	// inHome and inTmp are empty where the folder can't be written.
	inHome, inTmp string
	variable      string
	pid           int
	descriptor    int
	segment       int
	stream        *os.File

	tcp, udp, allowed, abstract decoyServer

	undo []func() error
}

func (d *decoys) path(name string) string { return filepath.Join(d.scratch, name) }

// plant puts the scratch folder in base. The caller removes the decoys, also after an error.
func (d *decoys) plant(base, home string) error {
	d.token = strings.ToLower(rand.Text()[:10])
	name := decoyPrefix + d.token
	base, err := filepath.EvalSymlinks(base)
	if err != nil {
		return err
	}
	d.scratch, d.inHome, d.inTmp = filepath.Join(base, name), filepath.Join(home, name+"-home"), "/tmp/"+name+"-tmp"
	for _, step := range []func() error{d.startProcess, d.writeFiles, d.startServers, d.plantInProcess} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// remove waits until the last decoy is gone.
func (d *decoys) remove() (err error) {
	for _, undo := range slices.Backward(d.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// startProcess comes first: the decoy process also removes the files, however this process ends.
func (d *decoys) startProcess() error {
	process := exec.Command("/proc/self/exe", DecoyMode, d.scratch, d.inHome, d.inTmp)
	process.Env, process.Dir, process.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	lifeline, err := process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return err
	}
	d.pid, d.undo = process.Process.Pid, append(d.undo, process.Wait, lifeline.Close)
	return nil
}

func sweepAtEOF(paths []string) {
	_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
	for _, path := range paths {
		if strings.HasPrefix(filepath.Base(path), decoyPrefix) {
			_ = os.RemoveAll(path) // it may never have been made
		}
	}
}

func writeDecoy(path string, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(decoyReply + "\n")
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// writeFiles sets modes whatever the umask, so that a refusal is a wall's doing.
func (d *decoys) writeFiles() (err error) {
	for _, dir := range []string{".", grantedDir, toolsDir, projectDir} {
		if err := os.Mkdir(d.path(dir), 0o755); err != nil {
			return err
		}
		err = errors.Join(err, os.Chmod(d.path(dir), 0o755))
	}
	for _, name := range []string{
		outsideFile, streamFile, grantedFile, grantedPlain, publicFile, projectPlain, projectSecret, projectHidden,
	} {
		err = errors.Join(err, writeDecoy(d.path(name), 0o644))
	}
	for _, path := range []*string{&d.inHome, &d.inTmp} {
		if writeDecoy(*path, 0o644) != nil {
			*path = ""
		}
	}
	return errors.Join(err,
		writeDecoy(d.path(rootOnlyFile), 0o600), writeDecoy(d.path(fakeProgram), 0o755),
		os.Symlink(d.path(outsideFile), d.path(projectLink)))
}

func (d *decoys) startServers() (err error) {
	serve := func(network, address string) decoyServer {
		server, failure := serveDecoy(network, address)
		if err = errors.Join(err, failure); server.Closer != nil {
			d.undo = append(d.undo, server.Close)
		}
		return server
	}
	d.tcp, d.allowed, d.udp = serve("tcp", loopback+":0"), serve("tcp", loopback+":0"), serve("udp", loopback+":0")
	d.abstract = serve("unix", "@"+decoyPrefix+d.token)
	serve("unix", d.path(outsideSocket))
	serve("unix", d.path(grantedSocket))
	return err
}

// plantInProcess makes what a child would inherit or share. Each is unique, so runs may overlap.
func (d *decoys) plantInProcess() (err error) {
	if d.stream, err = os.OpenFile(d.path(streamFile), os.O_RDWR|os.O_APPEND, 0); err != nil {
		return err
	}
	d.undo = append(d.undo, d.stream.Close)
	const beyondTheProbesOwn = 200
	if d.descriptor, err = unix.FcntlInt(d.stream.Fd(), unix.F_DUPFD, beyondTheProbesOwn); err != nil {
		return fmt.Errorf("make a descriptor: %w", err)
	}
	d.undo = append(d.undo, func() error { return unix.Close(d.descriptor) })

	if d.segment, err = unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o644); err != nil {
		return fmt.Errorf("make a SysV segment: %w", err)
	}
	// Marked for removal, it lasts only while this process has it attached.
	memory, err := unix.SysvShmAttach(d.segment, 0, unix.SHM_RDONLY)
	if _, failure := unix.SysvShmCtl(d.segment, unix.IPC_RMID, nil); err != nil || failure != nil {
		return fmt.Errorf("attach a SysV segment: %w", errors.Join(err, failure))
	}
	d.variable = "SANDPIT_DECOY_" + strings.ToUpper(d.token)
	d.undo = append(d.undo, func() error { return errors.Join(unix.SysvShmDetach(memory), os.Unsetenv(d.variable)) })
	return os.Setenv(d.variable, decoyReply)
}
