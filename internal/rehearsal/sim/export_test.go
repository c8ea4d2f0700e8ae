package sim

import "time"

func (s *Simulator) SetRuleTime(limit time.Duration) { s.ruleTime = limit }
