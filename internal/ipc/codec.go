package ipc

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// A message is its fields in order: numbers as varints, and anything of varying length after its count.
// Both ends are one binary, so nothing is named. JSON's first use would cost each start over a millisecond.

var errMalformed = errors.New("a malformed message")

func encode(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		if v.Bool() {
			return append(out, 1)
		}
		return append(out, 0)
	case reflect.Int, reflect.Int64:
		return binary.AppendUvarint(out, uint64(v.Int()))
	case reflect.Uint8, reflect.Uint16, reflect.Uint64:
		return binary.AppendUvarint(out, v.Uint())
	case reflect.String:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.String()...)
	case reflect.Pointer:
		if v.IsNil() {
			return append(out, 0)
		}
		return encode(append(out, 1), v.Elem())
	case reflect.Slice:
		if v.IsNil() { // which can mean something else than an empty one
			return append(out, 0)
		}
		if out = binary.AppendUvarint(out, uint64(v.Len())+1); isBytes(v) {
			return append(out, v.Bytes()...)
		}
	}
	for i := range count(v) {
		out = encode(out, part(v, i))
	}
	return out
}

func isBytes(slice reflect.Value) bool { return slice.Type().Elem().Kind() == reflect.Uint8 }

func count(v reflect.Value) int {
	if v.Kind() == reflect.Struct {
		return v.NumField()
	}
	return v.Len()
}

func part(v reflect.Value, i int) reflect.Value {
	if v.Kind() == reflect.Struct {
		return v.Field(i)
	}
	return v.Index(i)
}

// decoder yields zeros after its first error.
type decoder struct {
	rest []byte
	err  error
}

func decode(body []byte, into reflect.Value) error {
	d := decoder{rest: body}
	if d.value(into); len(d.rest) > 0 {
		return errMalformed
	}
	return d.err
}

func (d *decoder) number() uint64 {
	number, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	d.rest = d.rest[size:]
	return number
}

// bounded passes a count that the rest of the message could hold.
func (d *decoder) bounded(count uint64) int {
	if count > uint64(len(d.rest)) {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	return int(count)
}

func (d *decoder) bytes(count uint64) (taken []byte) {
	size := d.bounded(count)
	taken, d.rest = d.rest[:size:size], d.rest[size:]
	return taken
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.number() != 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(d.number()))
	case reflect.Uint8, reflect.Uint16, reflect.Uint64:
		v.SetUint(d.number())
	case reflect.String:
		v.SetString(string(d.bytes(d.number())))
	case reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Slice:
		if marked := d.number(); marked > 0 && isBytes(v) {
			v.SetBytes(d.bytes(marked - 1))
		} else if marked > 0 {
			size := d.bounded(marked - 1)
			v.Set(reflect.MakeSlice(v.Type(), size, size))
			d.parts(v)
		}
	default:
		d.parts(v)
	}
}

func (d *decoder) parts(v reflect.Value) {
	for i := range count(v) {
		d.value(part(v, i))
	}
}
