//go:build !linux

package tree

import (
	"errors"
	"os"
)

// errNeedsLinux is the answer to everything. Open fails, so nothing else is reached.
var errNeedsLinux = errors.New("a sandbox's files can be worked on only under Linux")

type Folder struct{}

func Open(string) (*Tree, error)                        { return nil, errNeedsLinux }
func RemoveAll(dir string) error                        { return os.RemoveAll(dir) }
func nextData(*os.File, int64) (int64, error)           { return 0, errNeedsLinux }
func shareBlocks(_, _ *os.File) bool                    { return false }
func (Folder) Stat(string) (Info, error)                { return Info{}, errNeedsLinux }
func (Folder) Names(func(string, bool) bool) error      { return errNeedsLinux }
func (Folder) KeepsTimes() bool                         { return false }
func (*Tree) Close()                                    {}
func (*Tree) Stat(string) (Info, error)                 { return Info{}, errNeedsLinux }
func (*Tree) InFolder(string, func(Folder) error) error { return errNeedsLinux }
func (*Tree) OpenFile(string) (*os.File, error)         { return nil, errNeedsLinux }
func (*Tree) OpenToRewrite(string) (*os.File, error)    { return nil, errNeedsLinux }
func (*Tree) Create(string) (*os.File, error)           { return nil, errNeedsLinux }
func (*Tree) Readlink(string) (string, error)           { return "", errNeedsLinux }
func (*Tree) HasAttribute(_, _ string) (bool, error)    { return false, errNeedsLinux }
func (*Tree) Attributes(string) (Attributes, error)     { return Attributes{}, errNeedsLinux }
func (*Tree) SetAttributes(string, Attributes) error    { return errNeedsLinux }
func (*Tree) Room() (block, blocks, inodes int64)       { return 1, -1, -1 }
func (*Tree) WhyNoOverlay() string                      { return "is not on Linux" }
func (*Tree) Mkdir(string) error                        { return errNeedsLinux }
func (*Tree) Symlink(_, _ string) error                 { return errNeedsLinux }
func (*Tree) MakeWhiteout(string) error                 { return errNeedsLinux }
func (*Tree) MakeOpaque(string) error                   { return errNeedsLinux }
func (*Tree) HardLink(_ *Tree, _, _ string) error       { return errNeedsLinux }
func (*Tree) Rename(_, _ string) error                  { return errNeedsLinux }
func (*Tree) Move(_, _ string) error                    { return errNeedsLinux }
func (*Tree) Remove(string) error                       { return errNeedsLinux }
func (*Tree) Chmod(string, uint32) error                { return errNeedsLinux }
func (*Tree) Chown(_ string, _, _ uint32) error         { return errNeedsLinux }
func (*Tree) SetTime(string, int64) error               { return errNeedsLinux }
func (*Tree) Sync(string) error                         { return errNeedsLinux }
func (*Tree) SyncAll() error                            { return errNeedsLinux }
