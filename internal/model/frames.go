package model

import (
	"encoding/base64"
	"net/http"

	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model/wire"
)

// WriteFrames answers with events in the binary stream of AWS.
func WriteFrames(w http.ResponseWriter, api API, events []jsonvalue.Value) {
	w.Header().Set("Content-Type", wire.FramesType)
	for _, event := range events {
		if api != Converse {
			event = jsonvalue.Fill(`{"chunk":{"bytes":$}}`, str(base64.StdEncoding.EncodeToString(event.Bytes())))
		}
		only := event.Members()[0]
		_ = wire.WriteFrame(w, only.Key, only.Value.Bytes()) // the client may have gone
	}
}
