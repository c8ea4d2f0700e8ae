-- A removed agent keeps its row, so that its id, ledger and pauses never pass to another.
ALTER TABLE agents ADD COLUMN removed BOOLEAN NOT NULL DEFAULT FALSE;

-- Each pause stands until it is lifted, and is kept afterwards.
CREATE TABLE pauses (
  id        TEXT PRIMARY KEY,
  team      TEXT NOT NULL REFERENCES teams,
  agent     TEXT NOT NULL,
  member    TEXT NOT NULL,
  time      DATETIME NOT NULL,
  reason    TEXT NOT NULL,
  lifted    DATETIME,
  lifted_by TEXT NOT NULL DEFAULT ''
);
CREATE INDEX pauses_by_agent ON pauses (team, agent, time);

INSERT INTO pauses (id, team, agent, member, time, reason)
SELECT lower(hex(randomblob(8))), team, id, paused_by, paused, pause_reason FROM agents WHERE paused IS NOT NULL;

-- Of the pauses that had ended, version 1 kept only who began and ended them.
INSERT INTO pauses (id, team, agent, member, time, reason, lifted, lifted_by)
SELECT lower(hex(randomblob(8))), began.team, began.subject, began.member, began.time, '', ended.time, ended.member
FROM audit began JOIN audit ended ON ended.team = began.team AND ended.id = (
  SELECT min(id) FROM audit
  WHERE team = began.team AND subject = began.subject AND id > began.id AND action IN ('agent.resume', 'agent.remove'))
WHERE began.action = 'agent.pause';

ALTER TABLE agents DROP COLUMN paused;
ALTER TABLE agents DROP COLUMN paused_by;
ALTER TABLE agents DROP COLUMN pause_reason;

-- The run in which a flag's saved test was tried.
ALTER TABLE flags ADD COLUMN saved_run TEXT NOT NULL DEFAULT '';
