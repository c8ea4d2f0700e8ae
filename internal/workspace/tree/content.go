package tree

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
)

const blockSize = 64 << 10

// eachBlock visits the aligned blocks that hold more than zeros, so a huge sparse file costs only its data.
func eachBlock(file *os.File, visit func(offset int64, block []byte) error) (size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	size = info.Size()
	buffer := make([]byte, min(size, blockSize))
	for offset := int64(0); offset < size; offset += blockSize {
		if size > blockSize {
			data, err := nextData(file, offset)
			if errors.Is(err, io.EOF) || data >= size {
				break
			} else if err == nil {
				offset = data - data%blockSize
			}
		}
		n, err := file.ReadAt(buffer[:min(size-offset, blockSize)], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if hasData(buffer[:n]) {
			if err := visit(offset, buffer[:n]); err != nil {
				return 0, err
			}
		}
	}
	return size, nil
}

// Digest returns a SHA-256 that identifies a regular file's content, however its holes lie.
func (t *Tree) Digest(name string) (string, error) {
	file, err := t.OpenFile(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := digest{sha256.New()}
	size, err := eachBlock(file, sum.add)
	return sum.finish(size), err
}

// DigestOf is Digest for content in memory.
func DigestOf(content []byte) string {
	sum := digest{sha256.New()}
	for offset := 0; offset < len(content); offset += blockSize {
		if block := content[offset:min(offset+blockSize, len(content))]; hasData(block) {
			_ = sum.add(int64(offset), block) // a hash can't fail
		}
	}
	return sum.finish(int64(len(content)))
}

func hasData(block []byte) bool { return bytes.Count(block, []byte{0}) < len(block) }

type digest struct{ hash.Hash }

func (d digest) add(offset int64, block []byte) error {
	d.Write(binary.BigEndian.AppendUint64(nil, uint64(offset)))
	_, err := d.Write(block)
	return err
}

func (d digest) finish(size int64) string {
	d.Write(binary.BigEndian.AppendUint64(nil, uint64(size)))
	return hex.EncodeToString(d.Sum(nil))
}

// CopyFile makes name a new file with the content of source in from, sharing blocks where it can.
func (t *Tree) CopyFile(from *Tree, source, name string, perm uint32) error {
	in, err := from.OpenFile(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := t.Create(name)
	if err != nil {
		return err
	}
	if !shareBlocks(out, in) {
		var size, end int64
		size, err = eachBlock(in, func(offset int64, block []byte) error {
			end = offset + int64(len(block))
			_, err := out.WriteAt(block, offset)
			return err
		})
		if err == nil && end != size {
			err = out.Truncate(size)
		}
	}
	return errors.Join(err, out.Chmod(os.FileMode(perm&0o777)), out.Close())
}

// SharesBlocks reports whether a copy of a file in from takes no room in t.
func (t *Tree) SharesBlocks(from *Tree, source string) bool {
	const trial = ".sandpit-trial"
	in, err := from.OpenFile(source)
	if err != nil {
		return false
	}
	defer in.Close()
	out, err := t.Create(trial)
	if err != nil {
		return false
	}
	shared := shareBlocks(out, in)
	return errors.Join(out.Close(), t.Remove(trial)) == nil && shared
}

// WriteFile makes name a new file.
func (t *Tree) WriteFile(name string, content []byte, perm uint32) error {
	out, err := t.Create(name)
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	return errors.Join(err, out.Chmod(os.FileMode(perm&0o777)), out.Close())
}
