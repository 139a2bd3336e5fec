ALTER TABLE compositions
  -- For a member: by the digest of each accepted path, the generation of its fleet on top of which that was accepted.
  ADD accepted_on jsonb NOT NULL DEFAULT '{}',
  -- When the first accepted edit of its newest revision expires.
  ADD accepted_until timestamptz(3),
  -- The value of wanted when someone last asked for another try. Until served reaches it, Stalled tells of the try before.
  ADD retried integer NOT NULL DEFAULT 0,
  -- What its last pass found. A list adds what can change without a pass: pauses, workspaces and drift records.
  ADD health text NOT NULL GENERATED ALWAYS AS (
    CASE
      WHEN (status ->> 'observedGeneration')::integer <> generation THEN 'progressing'
      WHEN status @? '$.conditions[*] ? (@.type == "Stalled" && @.status == "True")' THEN 'stalled'
      WHEN deletion IS NOT NULL THEN 'progressing'
      WHEN status @? '$.conditions[*] ? (@.type == "Ready" && (@.status == "True" || @.reason == "Observing"))' THEN 'ready'
      ELSE 'progressing'
    END
  ) STORED;
CREATE INDEX compositions_accepted_until ON compositions (accepted_until) WHERE accepted_until IS NOT NULL;

-- A token's scope is checked against these few children, and not against all.
ALTER TABLE children ADD is_away boolean NOT NULL DEFAULT false; -- It is not in its composition's own workspace.
UPDATE children k SET is_away = true FROM compositions c WHERE c.id = k.composition_id AND c.workspace_id <> k.target_id;
CREATE INDEX children_away ON children (composition_id) WHERE is_away;

CREATE INDEX drift_records_time ON drift_records (tenant_id, detected_at);

CREATE TABLE fleet_revisions (
  fleet_id uuid NOT NULL REFERENCES fleets ON DELETE CASCADE,
  generation integer NOT NULL,
  spec bytea NOT NULL, -- Compressed and sealed.
  actor text NOT NULL,
  source text,
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  is_complete boolean NOT NULL DEFAULT false, -- Every member has had it, and has been Ready.
  cause text,
  PRIMARY KEY (fleet_id, generation)
);
ALTER TABLE fleet_revisions ALTER spec SET STORAGE EXTERNAL; -- It is read in slices.

-- Release 0.1.0 kept only the newest spec. Its time and source are in the history, unless retention has removed them.
INSERT INTO fleet_revisions
SELECT f.id, f.generation, f.spec, coalesce(h.actor, f.actor), h.source, coalesce(h.time, f.created_at), f.state = 'complete'
FROM fleets f LEFT JOIN LATERAL (
  SELECT actor, source, time FROM history
  WHERE tenant_id = f.tenant_id AND type IN ('fleet.created', 'fleet.updated')
    AND message = format('fleet %s, generation %s', f.name, f.generation)
  ORDER BY seq DESC LIMIT 1
) h ON true;

ALTER TABLE fleets DROP spec, DROP hash;

ALTER TABLE deliveries ADD passed_at timestamptz(3), ADD soaked boolean NOT NULL DEFAULT false;
UPDATE deliveries SET passed_at = now() WHERE passed;
