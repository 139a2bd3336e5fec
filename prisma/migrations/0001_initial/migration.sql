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
  status jsonb NOT NULL DEFAULT '{"conditions": []}',
  paused_at timestamptz(3),
  paused_until timestamptz(3),
  pause_reason text,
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
  trace text, -- The W3C traceparent of the call that last raised wanted.
  owner jsonb,
  deletion text,
  child_count integer NOT NULL DEFAULT 0,
  targets text[] NOT NULL DEFAULT '{}', -- The other workspaces that its manifests name.
  status jsonb NOT NULL,
  paused_at timestamptz(3),
  paused_until timestamptz(3),
  pause_reason text,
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
  definition bytea NOT NULL, -- Compressed and sealed: a template may hold a Secret.
  hash text NOT NULL,
  actor text NOT NULL,
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  PRIMARY KEY (tenant_id, name, version)
);
