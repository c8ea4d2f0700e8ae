package walls_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/sandpit-project/sandpit/e2e/harness"
	"github.com/sandpit-project/sandpit/internal/credential/credentialtest"
	"github.com/sandpit-project/sandpit/internal/testenv"
)

var hiddenAmong = flag.Int("hidden-among", 3000, "how many files TestPlantedSecretsAreHidden puts its secrets among")

func TestPlantedSecretsAreHidden(t *testing.T) {
	t.Parallel()
	const secrets = 500
	d, random := harness.NewMachine(t), rand.New(rand.NewPCG(1, 0))
	d.Write(".gitignore", "build\nnode_modules\n")
	d.GitInit()
	folders := []string{"."}
	for i := range *hiddenAmong / 20 {
		name := []string{"src", "build", "node_modules", "vendor", "test", ".config", "a b"}[random.IntN(7)]
		folders = append(folders, path.Join(folders[len(folders)-1-random.IntN(1+len(folders)/2)], name, fmt.Sprint(i)))
	}
	name := func(i int) string {
		ending := []string{"", ".txt", ".json", ".yaml", ".bak", ".conf", ".sh", ".log", ".md", ".py"}[random.IntN(10)]
		return fmt.Sprint(folders[random.IntN(len(folders))], "/file", i, ending)
	}
	for i := range *hiddenAmong {
		d.Write(name(i), fmt.Sprintln("plain", i))
	}
	for i := range secrets {
		padding := strings.Repeat("some text\n", random.IntN(10_000))
		d.Write(name(-1-i), padding+credentialtest.Secret(random, i%credentialtest.Kinds)+"\nplanted\n")
	}
	d.Inside("grep -rl planted . | head; grep -rl --exclude-dir=.git plain . | wc -l; git status --porcelain | grep -c '^.D' || true").
		OK().Prints(fmt.Sprint(*hiddenAmong), "0").Says(fmt.Sprint(secrets, " files; to show one"), "no changes")
}

func TestSecretsAreHiddenByNameAtAnyDepth(t *testing.T) {
	t.Parallel()
	d := harness.NewMachine(t)
	d.Outside("mkdir -p src node_modules/x; (cd src; seq 1500 | split -l1 -a3); touch node_modules/x/index.js; echo build >.gitignore").OK()
	d.GitInit()
	names := strings.Fields(`build/app/.env terraform.tfvars prod.auto.tfvars.json terraform.tfstate .kube/config id_rsa.bak
		firebase-adminsdk-x.json .aws/credentials .docker/config.json .netrc .pgpass .git-credentials .ENV.Production .env.local
		server.key cert.p12 release.keystore secrets.yaml config/master.key .htpasswd`)
	for i := range 100 {
		names = append(names, fmt.Sprintf("services/s%d/docker/.env", i))
	}
	for _, name := range names {
		d.Write(name, `{"auth": "planted", "password": "x9Lq-planted-7Vw2"}`)
	}
	for _, mode := range []string{"staged", "copy", "read-only", "direct"} {
		d.Inside("grep -rl planted . || true", "--workspace", mode).OK().Prints().Says(fmt.Sprint(len(names), " files; to show one"))
	}
	d.Inside("git clean -qdfx; rm -rf services", "--name", "box").OK()
	d.Outside("sandpit apply box -y --ignored >&2; grep -rl planted . | wc -l").OK().Prints(fmt.Sprint(len(names)))
}

func TestASecretMadeDuringARunStaysOut(t *testing.T) {
	d := harness.Numbers(t)
	d.Write("notes", "harmless\n")
	d.Sandpit("run", "--name", "box", "--detach").OK()
	d.Write(".env", "KEY=planted\n")
	d.Write("notes", credentialtest.Secret(rand.New(rand.NewPCG(1, 0)), 0)+"\nplanted\n")
	d.Again("box", "ls -A | xargs; cat notes").OK().Prints(".git .gitignore n notes", "harmless")
	d.Sandpit("pull", "box").OK()
	d.Again("box", "grep -rl planted . || true").OK().Prints()
	d.Sandpit("diff", "--stat").OK().Prints("no changes")
}

func TestFoldersThatAreSeenAsTheyAreHideSecretsToo(t *testing.T) {
	for policy, folder := range map[string]string{
		"files: {write: [~/sibling]}": "~/sibling", "files: {read: [~/sibling]}": "~/sibling", "workspace: direct": ".",
	} {
		t.Run(policy, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Policy(policy)
			there := "cd " + folder + "; "
			d.Outside("mkdir -p " + folder + "; " + there + `git init -q; git remote add origin https://oauth2:x9Lq7planted7Vw2@git.test/a.git
echo KEY=planted >.env; mkdir -p a/b; echo planted >a/b/id_rsa; echo shown >plain`).OK()
			d.Sandpit("run", "--name", "box", "--detach").OK().Says("2 files; to show one")
			const look = "grep -rl planted . || true; cat plain; git remote get-url origin"
			d.Again("box", there+look).OK().Prints("shown", "https://git.test/a.git")

			// Each of these is saved by a rename, which takes a mount away.
			d.Outside(there + "sleep 0.02; sed -i s/KEY/NEW/ .env; git config user.name Other; echo KEY=planted >a/.env").OK()
			d.Again("box", there+look).OK().Prints("shown", "https://git.test/a.git")
			if !strings.Contains(policy, "read") {
				d.Again("box", there+"echo KEY=own >a/b/.env").OK()
				d.Again("box", there+"cat a/b/.env").OK().Prints("KEY=own")
			}
			// The supervisor also looks while a command runs.
			running := d.Command(harness.Binary, "exec", "box", "--", "sh", "-c",
				there+"echo ready; read saved; for i in $(seq 300); do grep -q planted .env || exit 0; sleep 0.1; done; exit 1")
			saved, err := running.StdinPipe()
			d.Must(err)
			ready, err := running.StdoutPipe()
			d.Must(errors.Join(err, running.Start()))
			_, err = ready.Read(make([]byte, 1))
			d.Outside(there + "sed -i s/NEW/KEY/ .env").OK()
			d.Must(errors.Join(err, saved.Close(), running.Wait()))
		})
	}
}

func TestCredentialsInGitsFilesStayOutAndSurviveApply(t *testing.T) {
	d := harness.Numbers(t)
	const url = "https://oauth2:x9Lq7planted7Vw2@git.test/a.git"
	d.Outside(`git remote add origin ` + url + `; git config remote.origin.pushurl ` + url + `
git config url.` + url + `.insteadOf short:; git config http.extraHeader 'Authorization: Bearer x9Lq7planted7Vw2'
git config gitlab.pat planted; git config sendemail.smtpPass planted; git config -f .git/extra github.token planted; git config include.path extra
git config extensions.worktreeConfig true; git config --worktree remote.other.url ` + url + `
printf '%s\t\tbranch main of ` + url + `\n' $(git rev-parse HEAD) >.git/FETCH_HEAD
git update-ref -m 'pull ` + url + `: Fast-forward' HEAD $(git commit-tree -p HEAD -m second HEAD^{tree})
git init -q nested; git -C nested remote add origin ` + url + `; cp .git/config .git/config.bak
git config --global url.` + url + `.insteadOf global:; echo ` + url + ` >.git/credentials`).OK()
	const count = "grep -rl planted . ~/.gitconfig | grep -v FETCH_HEAD | sort | xargs grep -c planted"
	before := d.Outside(count).OK().Stdout
	d.Inside("grep -rl planted . ~ /etc/git* || true; git config -l | grep planted || true; git remote get-url origin; "+
		"git config branch.main.remote origin; "+harness.AgentsLine+"git commit -qam agent", "--name", "box").OK().Prints("https://git.test/a.git")
	d.Sandpit("diff").OK().Says("remote = origin").Omits("planted")
	d.Sandpit("apply", "-y", "--accept", ".git/config").OK().Omits("planted")
	d.Outside(count + "; git config branch.main.remote").OK().Prints(before + "origin")
	d.Outside(`sandpit undo; grep -rl planted "$SANDPIT_HOME"/projects || true`).OK().Prints()
}

func TestAFetchGetsItsRemotesCredentialAndNothingElseDoes(t *testing.T) {
	const token, header = "x9Lq7planted7Vw2", "Basic b2F1dGgyOng5THE3cGxhbnRlZDdWdzI="
	for _, setup := range []string{
		"git remote add origin https://oauth2:" + token + "@git.test/a.git",
		"git remote add origin https://git.test/a.git; git config http.https://git.test/.extraHeader 'AUTHORIZATION: " + header + "'",
		"git remote add origin git@git.test:a; git config --global url.https://oauth2:" + token + "@git.test/.insteadOf git@git.test:",
	} {
		t.Run(setup, func(t *testing.T) {
			d := harness.Numbers(t)
			d.Outside("git clone -q --bare . ~/a.git; git clone -q --bare . ~/b.git; git -C ~/a.git branch upstream; " + setup).OK()
			git := &cgi.Handler{
				Path: testenv.Program(t, "git", "git"), Args: []string{"http-backend"},
				Env: []string{"GIT_PROJECT_ROOT=" + d.Home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=user", "PATH=" + os.Getenv("PATH")},
			}
			remote := d.NewSite("git.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if w.Header().Set("Echo", r.Header.Get("Authorization")); r.Header.Get("Authorization") != header {
					w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				git.ServeHTTP(w, r)
			}))
			d.Policy("network:", remote.Rule(""))
			d.Inside(`git fetch -q; git rev-parse -q --verify origin/upstream >/dev/null; env; git config -l
export GIT_TERMINAL_PROMPT=0; if git push origin HEAD:new || git ls-remote https://git.test/b.git; then exit 1; fi
echoed=$(curl -si 'https://git.test/a.git/info/refs?service=git-upload-pack' | grep -ai ^echo | cut -d' ' -f2- | tr -d '\r')
echo "echoed $echoed"
for path in api/user 'a.git/info/refs?service=git-receive-pack' a.git/objects/../../api/user a.gitx/HEAD; do
  curl -s --path-as-is -o /dev/null -w '%{http_code}\n' -H "Authorization: $echoed" https://git.test/$path | grep -q '^40'
done`).OK().Says("echoed Basic sandpit").Omits(token, header)
			d.Sandpit("log", "--json").OK().Says("git remote git.test/a").Omits(token, header)
		})
	}
}

func TestVerifyNamesTrackedSecrets(t *testing.T) {
	d := newVerifyDesk(t)
	secret := credentialtest.Secret(rand.New(rand.NewPCG(1, 0)), 3)
	for _, name := range []string{"src/settings.py", ".env", "~/sibling/deploy.sh"} {
		d.Write(name, secret)
	}
	d.GitInit()
	d.Write("untracked.py", secret)
	d.Outside("cd ~/sibling; git init -q; git add .").OK()
	d.Policy("files: {read: [~/sibling]}")
	d.Sandpit("verify").OK().Says("secret-file  src/settings.py", "secret-file  .env", d.Path("~/sibling/deploy.sh")).Omits("untracked", secret)
}
