package rehearsal

import "github.com/sandpit-project/sandpit/internal/sandbox"

type Change = sandbox.RecordChange

func init() { sandbox.RecordChangesOf = Changes }
