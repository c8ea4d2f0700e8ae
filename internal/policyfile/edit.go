package policyfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandpit-project/sandpit/internal/atomicfile"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/state"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// AddHost adds a rule that allows host to the policy file at path, which it makes if there is none.
// The result is trusted only if the file was, or is new.
func AddHost(dir state.Dir, path, home, host string) (trusted bool, err error) {
	mode := fs.FileMode(0o644)
	file, err := Read(path, home)
	if errors.Is(err, fs.ErrNotExist) {
		file, trusted, err = File{Path: path, content: []byte("version: 1\n")}, true, nil
		if _, dangling := os.Lstat(path); dangling == nil {
			return false, fmt.Errorf("%s is a link to nothing; remove it", path)
		}
	} else if err == nil {
		trusted = file.IsTrusted(dir)
		var info fs.FileInfo
		if info, err = os.Stat(path); err == nil {
			mode = info.Mode().Perm()
			path, err = filepath.EvalSymlinks(path)
		}
	}
	if err != nil {
		return false, err
	}
	if file.content, err = withHost(file.Path, file.content, host); err != nil {
		return false, err
	}
	if err := atomicfile.Write(path, file.content, mode); err != nil || !trusted {
		return false, err
	}
	// Trust goes to the bytes that were written, not to what the file may hold by now.
	return true, file.Trust(dir)
}

// withHost inserts text and changes no other, so comments and layout stay. It then checks that the
// file means what it did, and one rule more.
func withHost(path string, content []byte, host string) ([]byte, error) {
	want, err := policy.Parse(path, content, "/")
	if err != nil || slices.ContainsFunc(want.Network, func(rule policy.Rule) bool {
		return reflect.DeepEqual(rule, policy.Rule{Host: host})
	}) {
		return content, err
	}
	if err := want.Network.CheckAdding(policy.Rule{Host: host}); err != nil {
		return nil, err
	}
	want.Network = append(want.Network, policy.Rule{Host: host})
	for _, edited := range insertions(string(textfile.Decode(content)), host) {
		if got, err := policy.Parse(path, []byte(edited), "/"); err == nil && reflect.DeepEqual(got, want) {
			return []byte(edited), nil
		}
	}
	return nil, fmt.Errorf("%s is laid out in a way that can't be edited safely; add %s under `network:` yourself",
		path, host)
}

// insertions are the ways of adding host that may suit the text, the likeliest first.
func insertions(text, host string) (edits []string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	top, newline, quoted := document.Content[0], "\n", strconv.Quote(host)
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	} else if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		newline = "\r"
	}
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") {
		text += newline
	}
	// These are the line ends that the parser counts.
	lines := regexp.MustCompile(`(?s).*?(\r\n|[\r\n\x{85}\x{2028}\x{2029}])`).FindAllString(text, -1)
	item := "- host: " + host + newline
	if strings.ContainsAny(host[:1], "*[") {
		item = "- host: " + quoted + newline
	}
	at := 0
	for at < len(top.Content) && top.Content[at].Value != "network" {
		at += 2
	}
	margin := strings.Repeat(" ", top.Column-1)
	if at == len(top.Content) {
		return append(beforeEach(text, 0, '}', `"network": [`+quoted+"]"),
			text+margin+"network:"+newline+margin+"  "+item)
	}
	list, end := top.Content[at+1], len(lines)
	if list.Style == yaml.FlowStyle {
		return beforeEach(text, len(strings.Join(lines[:list.Line-1], "")), ']', quoted)
	}
	if at+2 < len(top.Content) {
		end = top.Content[at+2].Line - 1
	}
	// Comments at the list's end belong to what follows it.
	for end > top.Content[at].Line && strings.IndexByte(strings.TrimSpace(lines[end-1])+"#", '#') == 0 {
		end--
	}
	indent := margin + "  "
	if list.Kind == yaml.SequenceNode {
		indent = strings.Repeat(" ", list.Column-1)
	}
	return []string{strings.Join(slices.Insert(lines, end, indent+item), "")}
}

// beforeEach tries item as the last one before each closing bracket from an offset on.
func beforeEach(text string, from int, bracket byte, item string) (edits []string) {
	const most = 200
	for i := from; i < len(text) && len(edits) < most; i++ {
		if text[i] == bracket {
			before := strings.TrimRight(text[:i], " \t\r\n")
			edits = append(edits, before+", "+item+text[len(before):], before+item+text[len(before):])
		}
	}
	return edits
}
