package service

import "bytes"

// SendsHistory reports whether each turn carries the earlier ones, so that a service that restarts forgets nothing.
func (c *Conversation) SendsHistory() bool {
	return c.endpoint.IsChat() || bytes.Contains(c.endpoint.Request.Bytes(), []byte("{messages}"))
}
