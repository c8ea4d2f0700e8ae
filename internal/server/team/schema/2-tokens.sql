-- Whoever makes a token sees it, so it must not outlast their right to make it.
ALTER TABLE tokens ADD COLUMN made_by TEXT NOT NULL DEFAULT '';
