// Package script plays a scripted model, in every format that package model understands. Start at Load.
package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sandpit-project/sandpit/internal/config"
	"github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/model/price"
)

// Script is a model that follows a list of turns. It keeps no state: the turn is the number of
// replies in the request's conversation, so one Script can serve many agents at once.
type Script struct {
	Version config.Version `json:"version"`
	Turns   []Turn         `json:"turns"`
}

// Turn is one reply: text, a tool call, or text and then a call.
type Turn struct {
	Say string `json:"say"`
	// Call names a tool, and With holds its arguments.
	Call string          `json:"call"`
	With json.RawMessage `json:"with"`
	// Run is a command for whichever shell tool the request offers.
	Run string `json:"run"`
}

// Load reads a script from YAML or JSON.
func Load(path string) (*Script, error) {
	script := &Script{}
	return script, config.Load(path, script)
}

// Validate implements config.Validator.
func (s Script) Validate() error {
	if s.Version != 1 || len(s.Turns) == 0 {
		return errors.New("a script needs `version: 1` and `turns:`, a list of say, call or run")
	}
	return nil
}

// Validate implements config.Validator.
func (t Turn) Validate() error {
	with, _ := jsonvalue.Parse(t.With)
	switch {
	case t.Say+t.Call+t.Run == "":
		return errors.New("a turn needs say, call or run")
	case t.Call != "" && t.Run != "":
		return errors.New("a turn has call or run, not both; make it two turns")
	case !with.IsNull() && (t.Call == "" || with.Kind() != jsonvalue.Object):
		return errors.New("with holds the arguments of a call, as a mapping")
	}
	return nil
}

// answer is a turn made ready for one request.
type answer struct {
	model, text   string
	turn          int
	tool          tool // unnamed if there is no call
	arguments     jsonvalue.Value
	input, output jsonvalue.Value // token counts
	total         jsonvalue.Value
}

// id names a part of the answer. A reply's id carries its turn, for previous_response_id.
func (a answer) id(prefix string) jsonvalue.Value {
	return str(fmt.Sprintf("%s_script_%d", prefix, a.turn))
}

func estimate(bytes int) int64 { return int64(bytes/4 + 1) }

func (s *Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api := model.APIOf(r.URL.Path)
	if model.RefuseUpgrade(w, r) {
		return
	}
	if r.Method != http.MethodPost || api == "" && !model.CountsTokens(r.URL.Path) {
		if strings.HasSuffix(r.URL.Path, "/models") {
			model.WriteJSON(w, http.StatusOK,
				jsonvalue.Fill(`{"object":"list","data":[],"models":[],"has_more":false}`))
		} else {
			model.Refuse(w, api, http.StatusNotFound,
				"sandpit: the scripted model doesn't serve "+r.Method+" "+r.URL.Path)
		}
		return
	}
	raw, body, err := model.ReadRequest(r)
	input := estimate(len(raw))
	if err == nil && api == "" {
		n := num(input)
		model.WriteJSON(w, http.StatusOK, jsonvalue.Fill(`{"input_tokens":$,"inputTokens":$,"totalTokens":$}`, n, n, n))
		return
	}
	if err == nil && body.Get("thread").Has("previous_message_id") {
		// On this error a client sends the whole conversation again, with its tools.
		err = errors.New("it keeps no thread")
	}
	var a answer
	e := model.EndpointOf(r.URL.Path)
	if err == nil {
		a, err = s.answer(e.Inner(body, "request"))
	}
	if err != nil {
		model.Refuse(w, api, http.StatusBadRequest, "sandpit: scripted model: "+err.Error())
		return
	}
	output := estimate(len(a.text) + len(a.arguments.Bytes()))
	a.model, a.input, a.output, a.total = e.Requested(body), num(input), num(output), num(input+output)
	if e.Frames || e.API == model.Messages && e.Model != "" { // the clouds answer with the maker's own name
		a.model = strings.TrimPrefix(a.model, price.Prefix(a.model))
	}
	a.write(w, r, e, body)
}

func (s *Script) answer(body jsonvalue.Value) (answer, error) {
	a, tools := answer{turn: repliesIn(body)}, toolsIn(body)
	usesTools := slices.ContainsFunc(s.Turns, func(t Turn) bool { return t.Call+t.Run != "" })
	if len(tools) == 0 && usesTools {
		a.text = sideAnswer(body)
		return a, nil
	}
	if a.turn >= len(s.Turns) {
		a.text = "The script has ended."
		return a, nil
	}
	turn := s.Turns[a.turn]
	a.text = turn.Say
	var err error
	switch {
	case turn.Run != "":
		a.tool, a.arguments, err = shellCall(tools, turn.Run)
	case turn.Call != "":
		if a.arguments, _ = jsonvalue.Parse(turn.With); a.arguments.IsNull() {
			a.arguments = jsonvalue.NewObject()
		}
		a.tool, err = findTool(tools, turn.Call)
	}
	if err != nil {
		return a, fmt.Errorf("turn %d: %w", a.turn+1, err)
	}
	return a, nil
}

// repliesIn counts the model's earlier replies. One reply may be several items in a row.
func repliesIn(body jsonvalue.Value) int {
	replies, inReply := 0, false
	if _, err := fmt.Sscanf(body.Get("previous_response_id").Text(), "resp_script_%d", &replies); err == nil {
		replies = min(max(replies, 0), 1<<20) + 1
	}
	items := slices.Concat(body.Get("messages").Items(), body.Get("input").Items(), body.Get("contents").Items())
	for _, item := range items {
		role, kind := item.Get("role").Text(), item.Get("type").Text()
		fromModel := role == "assistant" || role == "model" || kind == "reasoning" || strings.HasSuffix(kind, "_call")
		if fromModel && !inReply {
			replies++
		}
		inReply = fromModel
	}
	return replies
}

// sideAnswer is for an agent's own side requests, such as a title or a choice of model.
func sideAnswer(body jsonvalue.Value) string {
	settings := body.Get("generationConfig")
	for _, schema := range []jsonvalue.Value{
		settings.Get("responseJsonSchema"), settings.Get("responseSchema"),
		body.Get("response_format").Get("json_schema").Get("schema"),
		body.Get("text").Get("format").Get("schema"),
		body.Get("output_config").Get("format").Get("schema"), body.Get("output_format").Get("schema"),
	} {
		if !schema.IsNull() {
			return example(schema).String()
		}
	}
	if settings.Get("responseMimeType").Text() == "application/json" ||
		body.Get("response_format").Get("type").Text() == "json_object" {
		return "{}"
	}
	return "OK"
}

// example is a plain value that fits a schema.
func example(schema jsonvalue.Value) jsonvalue.Value {
	if choices := schema.Get("enum"); choices.Len() > 0 {
		return choices.Index(0)
	}
	if choices := schema.Get("anyOf"); choices.Len() > 0 {
		return example(choices.Index(choices.Len() - 1)) // null, if it may be, is listed last
	}
	switch strings.ToLower(schema.Get("type").Text()) {
	case "null":
		return jsonvalue.Value{}
	case "object":
		object := jsonvalue.NewObject()
		for _, name := range schema.Get("required").Items()[:min(len(schema.Get("required").Items()), 256)] {
			if !object.Has(name.Text()) {
				object.Set(name.Text(), example(schema.Get("properties").Get(name.Text())))
			}
		}
		return object
	case "array":
		return jsonvalue.NewArray()
	case "integer", "number":
		minimum, _ := schema.Get("minimum").Float()
		return num(int64(min(max(1, minimum), 1<<40)))
	case "boolean":
		return jsonvalue.NewBool(false)
	}
	return str("scripted")
}

var str, num = jsonvalue.NewString, jsonvalue.NewInt
