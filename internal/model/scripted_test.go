package model_test

import (
	"github.com/sandpit-project/sandpit/internal/model"
	"github.com/sandpit-project/sandpit/internal/rehearsal/script"
)

func init() { model.Scripted = &script.Script{Turns: []script.Turn{{Say: "é", Run: "ls"}}} }
