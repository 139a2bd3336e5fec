-- Globs for the namespaces that a token, or a revision, may reach; NULL for all, and for cluster-scoped objects.
ALTER TABLE tokens ADD namespaces jsonb;
ALTER TABLE revisions ADD namespaces jsonb;

-- A replica of 0.1.0 that still runs would ignore both. Under these names it finds no token, and reads no revision.
ALTER TABLE tokens RENAME hash TO secret_hash;
ALTER TABLE tokens DROP CONSTRAINT tokens_hash_key, ADD UNIQUE (secret_hash);
ALTER TABLE revisions RENAME reach TO workspaces;

CREATE TABLE grants (
  id uuid PRIMARY KEY,
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name text NOT NULL,
  version integer NOT NULL DEFAULT 1,
  terms jsonb NOT NULL, -- All that it says, but for its keys, which only an exchange reads.
  jwks jsonb,
  thumbprints text[] NOT NULL, -- Of those keys.
  expires_at timestamptz(3),
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  updated_at timestamptz(3) NOT NULL DEFAULT now(),
  UNIQUE (tenant_id, name)
);
CREATE INDEX grants_for_people ON grants (updated_at) WHERE NOT terms ? 'issuer';

-- A cookie, or a token that lasts hours. It has no rights of its own: each call finds them from its holder.
CREATE TABLE sessions (
  id uuid PRIMARY KEY,
  hash text NOT NULL UNIQUE,
  holder json NOT NULL,
  expires_at timestamptz(3) NOT NULL
);
CREATE INDEX sessions_expiry ON sessions (expires_at);

-- The namespaces that a composition lies in, or once did. They outlast it, as its history does.
CREATE TABLE composition_namespaces (
  tenant_id uuid NOT NULL,
  workspace text NOT NULL,
  composition text NOT NULL,
  composition_id uuid NOT NULL,
  -- The history knows a composition by its name alone. The entries after the one seq and up to the other are about this one.
  began_at bigint NOT NULL,
  ended_at bigint,
  -- '' for cluster-scoped objects, and '?' while only a render can tell whether it has any.
  namespace text NOT NULL,
  -- The last revision that had an object there.
  generation integer NOT NULL,
  -- False once a whole render has had none there. The namespace still counts while a child or a hook's run remains.
  is_declared boolean NOT NULL DEFAULT true,
  -- The history's newest seq at the time when nothing remained.
  left_at bigint,
  PRIMARY KEY (tenant_id, workspace, composition, composition_id, namespace)
);
CREATE INDEX composition_namespaces_leaving ON composition_namespaces (tenant_id) WHERE NOT is_declared AND left_at IS NULL;

-- Specs are sealed, so the children tell. A revision that is not applied is rendered when its composer starts.
INSERT INTO composition_namespaces (tenant_id, workspace, composition, composition_id, began_at, namespace, generation)
SELECT w.tenant_id, w.name, c.name, c.id, 0, found.namespace, c.generation
FROM compositions c JOIN workspaces w ON w.id = c.workspace_id, LATERAL (
  SELECT namespace FROM children WHERE composition_id = c.id
  UNION SELECT coalesce(namespace, '') FROM hook_runs WHERE composition_id = c.id
  UNION SELECT '' WHERE c.owner ? 'consumer'
  UNION SELECT '?' WHERE (c.status ->> 'observedGeneration')::integer <> c.generation
    OR NOT c.status @? '$.conditions[*] ? (@.type == "Applied" && @.status == "True")'
) found;

INSERT INTO composition_namespaces
SELECT w.tenant_id, w.name, c.name, c.id, 0, NULL, h.namespace, coalesce(least(h.generation, c.generation - 1), 0), false, h.seq
FROM (
  SELECT tenant_id, workspace, composition, coalesce(namespace, '') AS namespace, max(generation) AS generation, max(seq) AS seq
  FROM history WHERE target IS NOT NULL GROUP BY 1, 2, 3, 4
) h
JOIN workspaces w ON (w.tenant_id, w.name) = (h.tenant_id, h.workspace)
JOIN compositions c ON (c.workspace_id, c.name) = (w.id, h.composition)
ON CONFLICT DO NOTHING;
