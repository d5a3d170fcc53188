-- The application's own queue. The store creates the journal's tables by itself.
CREATE TABLE tickets (
  id text PRIMARY KEY,
  message text NOT NULL,
  status text NOT NULL DEFAULT 'open', -- then 'done', 'failed' or 'waiting'
  answer text,
  -- To answer a waiting ticket, add {"<callId>": true} or false here and set its status to 'open'.
  decisions jsonb NOT NULL DEFAULT '{}',
  attempt integer NOT NULL DEFAULT 0,
  leased_until timestamptz NOT NULL DEFAULT '-infinity'
);
CREATE INDEX ON tickets (leased_until) WHERE status = 'open';
