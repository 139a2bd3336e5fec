CREATE TABLE tenants (
  id uuid PRIMARY KEY,
  name text NOT NULL UNIQUE,
  limits jsonb NOT NULL DEFAULT '{}',
  created_at timestamptz(3) NOT NULL DEFAULT now()
);

CREATE TABLE tokens (
  id uuid PRIMARY KEY,
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name text NOT NULL,
  role text NOT NULL,
  workspaces jsonb, -- The names that the token reaches; NULL for all.
  hash text NOT NULL UNIQUE,
  expires_at timestamptz(3),
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (tenant_id, name)
);

CREATE TABLE workspaces (
  id uuid PRIMARY KEY,
  tenant_id uuid NOT NULL REFERENCES tenants,
  name text NOT NULL,
  version integer NOT NULL DEFAULT 1, -- Raised when the credential, path, discover or labels change.
  credential bytea, -- Sealed. NULL in a discovered workspace, which uses that of discovered_by.
  discovered_by uuid REFERENCES workspaces,
  server text NOT NULL,
  context text,
  path text,
  discover boolean NOT NULL DEFAULT false,
  labels jsonb NOT NULL DEFAULT '{}',
  credential_expires_at timestamptz(3),
  identity jsonb,
  gone boolean NOT NULL DEFAULT false, -- kcp has shown that it is deleted.
  status jsonb NOT NULL DEFAULT '{"conditions": []}',
  paused_at timestamptz(3),
  paused_until timestamptz(3),
  pause_reason text,
  resumed_at timestamptz(3), -- When the last pause ended, or is due to.
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (tenant_id, name)
);

CREATE TABLE replicas (
  id uuid PRIMARY KEY,
  expires_at timestamptz(3) NOT NULL
);

CREATE TABLE leases (
  workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
  replica_id uuid,
  epoch integer NOT NULL
);

CREATE TABLE compositions (
  id uuid PRIMARY KEY,
  workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
  name text NOT NULL,
  generation integer NOT NULL,
  wanted integer NOT NULL DEFAULT 1,
  served integer NOT NULL DEFAULT 0,
  loads integer NOT NULL DEFAULT 0, -- Raised when a composer reads it into memory. Only the last to do so may commit.
  trace text, -- The W3C traceparent of the call that last raised wanted.
  owner jsonb,
  deletion text,
  mode text NOT NULL DEFAULT 'revert', -- This and the blueprint's name are copies from its newest revision.
  blueprint text,
  child_count integer NOT NULL DEFAULT 0,
  targets text[] NOT NULL DEFAULT '{}', -- The other workspaces that its manifests name, or its blueprint has rendered for.
  status jsonb NOT NULL,
  paused_at timestamptz(3),
  paused_until timestamptz(3),
  pause_reason text,
  resumed_at timestamptz(3), -- When the last pause ended, or is due to.
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (workspace_id, name)
);

CREATE TABLE revisions (
  composition_id uuid NOT NULL REFERENCES compositions ON DELETE CASCADE,
  generation integer NOT NULL,
  spec bytea NOT NULL, -- Compressed and sealed.
  hash text NOT NULL, -- Keyed, so that it confirms no guess of a Secret.
  actor text NOT NULL,
  source text,
  reach jsonb, -- The names of the workspaces that its author may write to; NULL for all.
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  PRIMARY KEY (composition_id, generation)
);
ALTER TABLE revisions ALTER spec SET STORAGE EXTERNAL; -- It is read in slices.

CREATE TABLE children (
  id uuid PRIMARY KEY,
  composition_id uuid NOT NULL REFERENCES compositions ON DELETE CASCADE,
  target_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
  api_group text NOT NULL,
  kind text NOT NULL,
  namespace text NOT NULL, -- Empty for a cluster-scoped kind.
  name text NOT NULL,
  api_version text NOT NULL,
  uid text,
  applied_hash text,
  digest text,
  status jsonb NOT NULL,
  intent json,
  intent_until timestamptz(3),
  UNIQUE (target_id, name, kind, namespace, api_group, composition_id)
);
CREATE INDEX children_composition ON children (composition_id);

CREATE TABLE baselines (
  child_id uuid PRIMARY KEY REFERENCES children ON DELETE CASCADE,
  content bytea NOT NULL -- Compressed and sealed.
);

-- Records outlive their children, so they copy names.
CREATE TABLE drift_records (
  id uuid PRIMARY KEY,
  seq bigint GENERATED ALWAYS AS IDENTITY,
  tenant_id uuid NOT NULL,
  composition_id uuid NOT NULL,
  child_id uuid NOT NULL,
  workspace text NOT NULL,
  composition text NOT NULL,
  target text NOT NULL,
  api_version text NOT NULL,
  kind text NOT NULL,
  namespace text,
  name text NOT NULL,
  uid text,
  state text NOT NULL,
  changes json NOT NULL, -- Not jsonb, which cannot hold every string.
  facets text[] NOT NULL,
  message text,
  detected_at timestamptz(3) NOT NULL,
  closed_at timestamptz(3)
);
CREATE INDEX drift_records_newest ON drift_records (tenant_id, seq);
CREATE INDEX drift_records_composition ON drift_records (tenant_id, composition, seq);
CREATE UNIQUE INDEX drift_records_unclosed ON drift_records (composition_id, child_id) WHERE closed_at IS NULL;

CREATE TABLE blueprint_versions (
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name text NOT NULL,
  version integer NOT NULL,
  definition bytea, -- Compressed and sealed: a template may hold a Secret. NULL once deleted: no version is used twice.
  hash text NOT NULL,
  actor text NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  PRIMARY KEY (tenant_id, name, version)
);

CREATE TABLE publications (
  id uuid PRIMARY KEY,
  workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
  blueprint text NOT NULL,
  generation integer NOT NULL DEFAULT 1,
  spec jsonb NOT NULL,
  root_type jsonb NOT NULL,
  actor text NOT NULL,
  status jsonb NOT NULL DEFAULT '{"conditions": []}',
  withdrawn boolean NOT NULL DEFAULT false,
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (workspace_id, blueprint)
);

-- Writes to a CRD or a root that are under way. A pause waits for them, as it does for the intents of children.
CREATE TABLE permits (
  id uuid PRIMARY KEY,
  workspace_id uuid NOT NULL,
  composition_id uuid,
  expires_at timestamptz(3) NOT NULL
);

CREATE TABLE fleets (
  id uuid PRIMARY KEY,
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name text NOT NULL,
  generation integer NOT NULL DEFAULT 1,
  spec bytea NOT NULL, -- Compressed and sealed.
  hash text NOT NULL,
  rules jsonb NOT NULL, -- This and the blueprint's name are copies from the spec.
  blueprint text,
  actor text NOT NULL,
  deletion text,
  state text NOT NULL DEFAULT 'progressing',
  due_at timestamptz(3) DEFAULT now(),
  turn uuid, -- Set while a replica moves it on.
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (tenant_id, name)
);

CREATE TABLE deliveries (
  fleet_id uuid NOT NULL REFERENCES fleets ON DELETE CASCADE,
  workspace_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
  variant text NOT NULL,
  revision integer, -- The generation that its composition had then.
  passed boolean NOT NULL,
  refusal text,
  PRIMARY KEY (fleet_id, workspace_id)
);

-- Random keys of the service's own. Rotation seals them again and leaves their value, so keyed hashes stay valid.
CREATE TABLE inner_keys (
  name text PRIMARY KEY,
  sealed bytea NOT NULL
);

-- History outlives what it is about, so it copies names and has no foreign keys.
CREATE TABLE history_heads (
  tenant_id uuid PRIMARY KEY,
  seq bigint NOT NULL,
  hash text NOT NULL,
  time timestamptz(3) NOT NULL,
  checkpoint_seq bigint NOT NULL, -- The last entry that retention removed, and its hash.
  checkpoint_hash text NOT NULL
);

CREATE TABLE history (
  tenant_id uuid NOT NULL,
  seq bigint NOT NULL,
  hash text NOT NULL,
  time timestamptz(3) NOT NULL,
  type text NOT NULL,
  workspace text,
  composition text,
  generation integer,
  actor text,
  source text,
  target text, -- From here to uid: the child.
  api_version text,
  kind text,
  namespace text,
  name text,
  uid text,
  changes json,
  message text,
  facets text[] NOT NULL,
  PRIMARY KEY (tenant_id, seq)
);
CREATE INDEX history_time ON history (tenant_id, time, seq);
CREATE INDEX history_type ON history (tenant_id, type, seq);
CREATE INDEX history_workspace ON history (tenant_id, workspace, seq);
CREATE INDEX history_composition ON history (tenant_id, composition, seq);
CREATE INDEX history_actor ON history (tenant_id, actor, seq);
CREATE INDEX history_kind ON history (tenant_id, kind, seq);
CREATE INDEX history_namespace ON history (tenant_id, namespace, seq);
CREATE INDEX history_name ON history (tenant_id, name, seq);

-- An index of history.facets that, unlike GIN, returns entries in order.
CREATE TABLE history_facets (
  tenant_id uuid NOT NULL,
  facet text COLLATE "C" NOT NULL,
  seq bigint NOT NULL,
  PRIMARY KEY (tenant_id, facet, seq)
);

-- Call it last in a transaction: the head stays locked until the commit, so sequence order is commit order.
CREATE FUNCTION append_history(tenant uuid, entries json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  digests text[] := ARRAY(SELECT entry ->> 'digest' FROM json_array_elements(entries) entry);
  hashes text[];
  head history_heads;
  stamp text;
BEGIN
  IF cardinality(digests) = 0 THEN
    RETURN;
  END IF;
  SELECT * INTO head FROM history_heads WHERE tenant_id = tenant FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    INSERT INTO history_heads VALUES (tenant, 0, repeat('0', 64), 'epoch', 0, repeat('0', 64)) ON CONFLICT DO NOTHING;
    SELECT * INTO head FROM history_heads WHERE tenant_id = tenant FOR NO KEY UPDATE;
  END IF;

  -- Time never falls as seq rises, even if the clock does.
  head.time := greatest(head.time, date_trunc('milliseconds', clock_timestamp()));
  stamp := to_char(head.time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');
  FOR i IN 1..cardinality(digests) LOOP
    head.hash := encode(sha256(convert_to(concat_ws(' ', head.hash, head.seq + i, stamp, digests[i]), 'UTF8')), 'hex');
    hashes[i] := head.hash;
  END LOOP;

  WITH appended AS (
    INSERT INTO history
    SELECT tenant, head.seq + e.ordinality, e.hash, head.time, e.type, e.workspace, e.composition, e.generation, e.actor,
      e.source, e.target, e.api_version, e.kind, e.namespace, e.name, e.uid, e.changes::json, e.message, e.facets
    FROM ROWS FROM (
      json_to_recordset(entries) AS (
        type text, workspace text, composition text, generation integer, actor text, source text, target text,
        "apiVersion" text, kind text, namespace text, name text, uid text, changes text, message text, facets text[]
      ),
      unnest(hashes)
    ) WITH ORDINALITY e (
      type, workspace, composition, generation, actor, source, target,
      api_version, kind, namespace, name, uid, changes, message, facets, hash
    )
    RETURNING seq, facets
  ), indexed AS (
    INSERT INTO history_facets SELECT tenant, unnest(facets), seq FROM appended
  )
  UPDATE history_heads SET seq = head.seq + cardinality(digests), hash = head.hash, time = head.time
  WHERE tenant_id = tenant;
END
$$;
