// Package signer signs commits on the host with the program and key that the user's git would use. Start at For.
package signer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/hostpath"
	"github.com/sandpit-project/sandpit/internal/termtext"
	"github.com/sandpit-project/sandpit/internal/workspace/gitconfig"
)

// Signer is the user's way of signing in one repository.
type Signer struct {
	// Format is git's gpg.format: openpgp, x509 or ssh.
	Format string

	program, key, keyCommand string
	home, dir                string
	untrusted                []string
}

// For returns nil unless the user's settings sign commits. The signer runs in dir, and is never a program
// in one of the untrusted folders. A server's made-up user never signs, as its repositories are uploads.
func For(user gitconfig.User, settings gitconfig.Config, dir string, untrusted []string) *Signer {
	if user.Home == "" || !settings.Bool("commit.gpgsign") {
		return nil
	}
	s := &Signer{
		Format: cmp.Or(settings.Get("gpg.format"), "openpgp"), key: settings.Get("user.signingkey"),
		keyCommand: settings.Get("gpg.ssh.defaultkeycommand"), home: user.Home, dir: dir, untrusted: untrusted,
	}
	s.program = map[string]string{"openpgp": "gpg", "x509": "gpgsm", "ssh": "ssh-keygen"}[s.Format]
	for _, e := range settings {
		if e.Section == "gpg" && e.Name == "program" && cmp.Or(e.Subsection, "openpgp") == s.Format {
			s.program = e.Value
		}
	}
	if name, email := user.Identity(settings, "committer"); s.key == "" && s.Format != "ssh" {
		s.key = strings.TrimSpace(name + " <" + email + ">")
	}
	return s
}

// Sign returns a detached signature, as text.
func (s *Signer) Sign(payload []byte) (signature []byte, err error) {
	switch s.Format {
	case "openpgp", "x509":
		signature, err = s.signWithGPG(payload)
	case "ssh":
		signature, err = s.signWithSSH(payload)
	default:
		err = fmt.Errorf("git's gpg.format is %q, not openpgp, x509 or ssh", s.Format)
	}
	if err == nil && !bytes.HasPrefix(signature, []byte("-----BEGIN ")) {
		err = fmt.Errorf("%s gave no signature", s.program)
	}
	return bytes.ReplaceAll(signature, []byte("\r\n"), []byte("\n")), err
}

func (s *Signer) signWithGPG(payload []byte) ([]byte, error) {
	signature, status, err := s.run(payload, s.program, "--status-fd=2", "-bsau", s.key)
	if err == nil && !strings.Contains("\n"+status, "\n[GNUPG:] SIG_CREATED ") {
		err = fmt.Errorf("%s gave no signature%s", s.program, complaint(status))
	}
	return signature, err
}

func (s *Signer) signWithSSH(payload []byte) ([]byte, error) {
	if err := s.findSSHKey(); err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp("", "sandpit-sign-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	file, args := filepath.Join(temp, "commit"), []string{"-Y", "sign", "-n", "git", "-f", s.expand(s.key)}
	if public, ok := literalKey(s.key); ok { // the private half is in an agent, which -U says
		args = append(args[:len(args)-1], filepath.Join(temp, "key"), "-U")
		err = os.WriteFile(filepath.Join(temp, "key"), []byte(public), 0o600)
	}
	if err := errors.Join(err, os.WriteFile(file, payload, 0o600)); err != nil {
		return nil, err
	}
	if _, _, err := s.run(nil, s.program, append(args, file)...); err != nil {
		return nil, err
	}
	signature, _ := os.ReadFile(file + ".sig") // Sign says that there is none
	return signature, nil
}

func (s *Signer) findSSHKey() error {
	if s.key != "" {
		return nil
	} else if strings.TrimSpace(s.keyCommand) == "" {
		return errors.New("git has neither user.signingKey nor gpg.ssh.defaultKeyCommand")
	}
	words, err := splitCommand(s.keyCommand)
	if err != nil {
		return err
	}
	keys, _, err := s.run(nil, words[0], words[1:]...)
	first, _, _ := strings.Cut(string(keys), "\n")
	if _, ok := literalKey(first); ok && err == nil {
		s.key = first
		return nil
	}
	return cmp.Or(err, errors.New("git's gpg.ssh.defaultKeyCommand gave no key"))
}

// splitCommand reads quotes and backslashes as git does there, which uses no shell.
func splitCommand(line string) ([]string, error) {
	words, quote, escaped := []string{""}, rune(0), false
	for _, r := range strings.TrimSpace(line) {
		switch last := &words[len(words)-1]; {
		case escaped:
			*last, escaped = *last+string(r), false
		case r == '\\' && quote != '\'':
			escaped = true
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case r == quote:
			quote = 0
		case quote != 0 || r != ' ' && r != '\t':
			*last += string(r)
		case *last != "":
			words = append(words, "")
		}
	}
	if quote != 0 || escaped {
		return nil, errors.New("git's gpg.ssh.defaultKeyCommand has an unclosed quote")
	}
	return words, nil
}

func literalKey(key string) (string, bool) {
	public, marked := strings.CutPrefix(key, "key::")
	return public, marked || strings.HasPrefix(key, "ssh-")
}

func (s *Signer) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	return path
}

func (s *Signer) run(input []byte, program string, args ...string) (output []byte, messages string, _ error) {
	if program = s.expand(program); strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(s.dir, program)
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, "", err
	}
	if found, err := hostpath.Resolve(path); err != nil {
		return nil, "", err
	} else if hostpath.WithinAny(found.Real, s.untrusted...) || found.LinkIn(s.untrusted...) != "" {
		return nil, "", fmt.Errorf("the signer %s lies in the project, where an agent may have written it", path)
	}
	var stderr strings.Builder
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = s.dir, bytes.NewReader(input), &stderr
	if output, err = cmd.Output(); err != nil {
		err = fmt.Errorf("%s: %w%s", program, err, complaint(stderr.String()))
	}
	return output, stderr.String(), err
}

// complaint is what a signer said to people, without its status lines.
func complaint(messages string) (text string) {
	for line := range strings.Lines(messages) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "[GNUPG:]") && len(text) < 500 {
			text += ": " + termtext.Line(line)
		}
	}
	return text
}
