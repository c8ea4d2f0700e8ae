package postgres

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/isolate"
	"github.com/sandpit-project/sandpit/internal/isolate/spec"
	"github.com/sandpit-project/sandpit/internal/plan"
)

const (
	// superuser isn't called postgres, which a seed may well name.
	superuser = "sandpit_admin"
	// loaders may turn off triggers, as dumps do.
	loaders       = "sandpit_loaders"
	oldestVersion = 15
	port          = 5432
	maxProcesses  = 1024
	dataDir       = "/tmp/data" // inside, in memory
	startTimeout  = 2 * time.Minute

	initOptions = "--no-sync --auth=trust --encoding=UTF8 --no-locale --lc-ctype=C.UTF-8 --wal-segsize=1 --username=" +
		superuser
	// Nothing but the supervisor can reach the port, and the gateway's relay chooses the role.
	accessRules = "host all " + superuser + " 127.0.0.1/32 trust\nhost samerole all 127.0.0.1/32 trust\n"
	settings    = `listen_addresses=127.0.0.1 unix_socket_directories= hba_file=/etc/pg_hba.conf max_connections=900
		fsync=off full_page_writes=off wal_level=minimal max_wal_senders=0 max_wal_size=64MB min_wal_size=2MB
		shared_buffers=64MB temp_file_limit=1GB autovacuum=off jit=off timezone=UTC client_connection_check_interval=1s
		log_min_messages=fatal log_min_error_statement=panic log_checkpoints=off`
)

// cluster is a running PostgreSQL. It sees the system's programs and none of the user's files, has no
// network, keeps its data in memory, and dies with this process.
type cluster struct {
	walls    isolate.Instance
	programs string
	serial   atomic.Int64
	ended    chan struct{}
	spare    chan *client // the superuser's idle connections
}

func startCluster(cacheDir string) (_ *cluster, err error) {
	programs, err := findPrograms(versionedFolders)
	if err != nil {
		return nil, err
	}
	backend, err := isolate.Find()
	if err != nil {
		return nil, err
	}
	c := &cluster{
		walls: backend.Launch(isolate.Options{Name: "postgres"}), programs: programs, ended: make(chan struct{}),
		spare: make(chan *client, 8),
	}
	if err = c.raiseWalls(backend.Facts()); err == nil {
		if err = c.makeFiles(cacheDir); err == nil {
			err = c.start()
		}
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("start PostgreSQL from %s: %w", programs, err)
	}
	return c, nil
}

func (c *cluster) raiseWalls(facts isolate.Facts) error {
	view := plan.NewView(facts, plan.Account{Name: "postgres", Home: "/tmp", Shell: "/bin/sh"})
	c.walls.Begin(view.System)
	view.AddFile("/etc/pg_hba.conf", accessRules)
	// A server outside the system's folders, such as conda's, brings its libraries beside its programs.
	for _, name := range []string{filepath.Base(c.programs), "lib", "share"} {
		if folder, err := hostpath.Resolve(filepath.Join(filepath.Dir(c.programs), name)); err == nil &&
			!view.Shows(folder.Real) {
			view.Grant(folder, false)
		}
	}
	raised, err := c.walls.Raise(spec.Spec{Mounts: view.Mounts(), Limits: spec.Limits{DefaultProcesses: maxProcesses}})
	if err != nil {
		return err
	}
	sockets, err := raised()
	if err == nil {
		sockets.Close() // they are the only way out
	}
	return err
}

// makeFiles unpacks what initdb made the last time, which is much quicker than running it. That holds no user's data.
func (c *cluster) makeFiles(cacheDir string) error {
	server, err := os.Stat(filepath.Join(c.programs, "postgres"))
	if err != nil {
		return err
	}
	key := sha256.Sum256(fmt.Append(nil, c.programs, server.Size(), server.ModTime().UnixNano(), initOptions))
	cached := filepath.Join(cacheDir, fmt.Sprintf("empty-%x.tar.s2", key[:8]))
	if file, err := os.Open(cached); err == nil {
		defer file.Close()
		if c.run(s2.NewReader(file), io.Discard, "tar", "-xf", "-") == nil {
			return nil
		}
		if err := c.run(nil, io.Discard, "rm", "-rf", dataDir); err != nil {
			return err
		}
	}
	if err := c.run(nil, io.Discard, "initdb", append(strings.Fields(initOptions), dataDir)...); err != nil {
		return err
	}
	// Without the cache, the next start is only slower.
	if os.RemoveAll(cacheDir) == nil && os.MkdirAll(cacheDir, 0o700) == nil {
		_ = atomicfile.Stream(cached, 0o600, func(file io.Writer) error {
			packed := s2.NewWriter(file)
			return errors.Join(c.run(nil, packed, "tar", "-cf", "-", filepath.Base(dataDir)), packed.Close())
		})
	}
	return nil
}

func (c *cluster) start() error {
	args := []string{"-D", dataDir, "-p", strconv.Itoa(port)}
	for _, setting := range strings.Fields(settings) {
		args = append(args, "-c", setting)
	}
	var failure error
	go func() {
		defer close(c.ended)
		failure = c.run(nil, io.Discard, "postgres", args...)
	}()
	for deadline := time.Now().Add(startTimeout); ; {
		results, err := c.admin("SELECT current_setting('server_version_num')::int / 10000")
		if err == nil {
			if version, _ := strconv.Atoi(results[0].rows[0][0]); version < oldestVersion {
				return fmt.Errorf("it is version %d; install %d or later", version, oldestVersion)
			}
			_, err = c.admin("CREATE ROLE " + loaders +
				"; GRANT SET ON PARAMETER session_replication_role TO " + loaders)
			return err
		} else if time.Now().After(deadline) {
			return err
		}
		select {
		case <-c.ended:
			return errors.Join(errors.New("it ended at once"), failure)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// run runs a program inside the walls, to its end.
func (c *cluster) run(in io.Reader, out io.Writer, program string, args ...string) error {
	var said isolate.Tail
	process, err := isolate.Streams{
		Stdin: in, Stdout: out, Stderr: &said,
	}.Connect(func(stdio []int) (*isolate.Process, error) {
		return c.walls.Start(isolate.Command{
			Args: append([]string{program}, args...), Env: []string{"PATH=" + c.programs + ":/usr/bin:/bin"},
			Dir: "/tmp", Stdio: stdio,
		})
	})
	if err != nil {
		return err
	}
	process.WaitForOutput()
	err = process.OutputErr()
	if status := <-process.Exited; err == nil && status != 0 {
		return fmt.Errorf("%s ended with status %d: %s", program, status, &said)
	}
	return err
}

func (c *cluster) connect(user, database string, settings map[string]string) (*client, error) {
	conn, err := c.walls.Dial(port)
	if err != nil {
		return nil, fmt.Errorf("reach PostgreSQL: %w", err)
	}
	return connect(conn, user, database, settings)
}

// admin runs statements as the superuser, in a database that no one else enters.
func (c *cluster) admin(sql string) (results []result, err error) {
	var conn *client
	select {
	case conn = <-c.spare:
	default:
		if conn, err = c.connect(superuser, "postgres", nil); err != nil {
			return nil, err
		}
	}
	if results, err = conn.query(sql); err != nil {
		conn.close()
		return nil, err
	}
	select {
	case c.spare <- conn:
	default:
		conn.close()
	}
	return results, nil
}

// newName returns a name for a database and for the role that may enter it.
func (c *cluster) newName(kind string) string { return fmt.Sprint(kind, "_", c.serial.Add(1)) }

func (c *cluster) close() {
	_, _ = c.walls.Close() // with no limits, nothing can be left behind
	for {
		select {
		case conn := <-c.spare:
			conn.close()
		default:
			return
		}
	}
}
