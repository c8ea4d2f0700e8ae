package recording

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
)

// meaning is a request as a JSON value, such that requests that mean the same are Equal.
func meaning(method string, address *url.URL, request Payload) jsonvalue.Value {
	body := bodyMeaning(request.Header.Get("Content-Type"), request.Body())
	for i, message := range rpcMessages(body) {
		message = rpcMeaning(message)
		if body.Kind() == jsonvalue.Array {
			body.Items()[i] = message
		} else {
			body = message
		}
	}
	segments := strings.Split(strings.TrimPrefix(address.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = strings.ReplaceAll(plain, "/", "%2F")
		}
	}
	v := jsonvalue.NewObject(
		jsonvalue.Field("method", jsonvalue.NewString(method)),
		jsonvalue.Field("path", jsonvalue.NewString("/"+strings.Join(segments, "/"))),
		jsonvalue.Field("query", formMeaning(address.RawQuery)), jsonvalue.Field("body", body))
	// These headers choose the operation or the part of the answer.
	for _, name := range []string{"Range", "Soapaction", "X-Amz-Target"} {
		if value := request.Header.Get(name); value != "" {
			v.Set(name, jsonvalue.NewString(value))
		}
	}
	return v
}

// rpcMeaning leaves out what only concerns one connection.
func rpcMeaning(message jsonvalue.Value) jsonvalue.Value {
	params := message.Get("params")
	params.Delete("_meta")
	params.Delete("clientInfo")
	if message.Get("method").Text() == "tools/call" {
		params = params.With("arguments", arguments(params.Get("arguments")))
	}
	message.Delete("id")
	if message.Delete("params"); params.Len() > 0 {
		message = message.With("params", params)
	}
	return message
}

func formMeaning(encoded string) jsonvalue.Value {
	form, err := url.ParseQuery(encoded)
	if err != nil {
		return jsonvalue.NewString(encoded)
	}
	var members []jsonvalue.Member
	for _, name := range slices.Sorted(maps.Keys(form)) {
		members = append(members, jsonvalue.Field(name, jsonvalue.NewString(strings.Join(form[name], "\x00"))))
	}
	return jsonvalue.NewObject(members...)
}

func bodyMeaning(contentType string, body []byte) jsonvalue.Value {
	if v, err := jsonvalue.Parse(body); err == nil || len(body) == 0 {
		return v
	}
	mediaType, params, _ := mime.ParseMediaType(contentType) // without one, the bytes are compared
	if strings.HasPrefix(mediaType, "multipart/") {
		if parts, err := partsMeaning(multipart.NewReader(bytes.NewReader(body), params["boundary"])); err == nil {
			return parts
		}
	}
	switch {
	case !utf8.Valid(body):
		return jsonvalue.NewString(fmt.Sprintf("%d bytes, sha256_%x", len(body), sha256.Sum256(body)))
	case mediaType == formType:
		return formMeaning(string(body))
	}
	return jsonvalue.NewString(string(body))
}

func partsMeaning(reader *multipart.Reader) (jsonvalue.Value, error) {
	var parts []jsonvalue.Value
	for {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF means a malformed body
			slices.SortStableFunc(parts, func(a, b jsonvalue.Value) int {
				return jsonvalue.Compare(a.Get("name"), b.Get("name"))
			})
			return jsonvalue.NewArray(parts...), nil
		} else if err != nil {
			return jsonvalue.Value{}, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return jsonvalue.Value{}, err
		}
		parts = append(parts, jsonvalue.NewObject(jsonvalue.Field("name", jsonvalue.NewString(part.FormName())),
			jsonvalue.Field("file", jsonvalue.NewString(part.FileName())),
			jsonvalue.Field("content", bodyMeaning("", content))))
	}
}
