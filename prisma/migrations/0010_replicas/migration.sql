-- A replica whose session has ended now expires early, so its last renewal no longer follows from its expiry.
ALTER TABLE replicas ADD renewed_at timestamptz(3);
UPDATE replicas SET renewed_at = expires_at - interval '15 s';
ALTER TABLE replicas ALTER renewed_at SET NOT NULL;

-- A write of one workspace looks for the first of these, and each tick for the others.
CREATE INDEX workspaces_discovered ON workspaces (discovered_by) WHERE discovered_by IS NOT NULL;
CREATE INDEX workspaces_paused_until ON workspaces (paused_until) WHERE paused_until IS NOT NULL;
CREATE INDEX compositions_paused_until ON compositions (paused_until) WHERE paused_until IS NOT NULL;
CREATE INDEX compositions_unserved ON compositions (workspace_id) WHERE wanted > served;

-- The rest stops a replica of 0.1.0 that still runs, since it would ignore what is new.
--
-- Its next renewal finds no row, so it stops its composers, and it cannot join again without `renewed_at`. The leases stay
-- taken until it has had the time to notice.
UPDATE replicas SET id = md5(id::text)::uuid;
UPDATE leases SET replica_id = md5(replica_id::text)::uuid, epoch = epoch + 1;

-- Each of its calls begins by reading a tenant's limits.
ALTER TABLE tenants RENAME limits TO quotas;

-- Its retention and its open streams read the heads, and a change that is under way ends in the function.
ALTER TABLE history_heads RENAME TO chain_heads;
ALTER INDEX history_heads_pkey RENAME TO chain_heads_pkey;
DROP FUNCTION append_history;

CREATE FUNCTION append_entries(tenant uuid, entries json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  digests text[] := ARRAY(SELECT entry ->> 'digest' FROM json_array_elements(entries) entry);
  hashes text[];
  head chain_heads;
  stamp text;
BEGIN
  IF cardinality(digests) = 0 THEN
    RETURN;
  END IF;
  SELECT * INTO head FROM chain_heads WHERE tenant_id = tenant FOR NO KEY UPDATE;
  IF NOT FOUND THEN
    INSERT INTO chain_heads VALUES (tenant, 0, repeat('0', 64), 'epoch', 0, repeat('0', 64)) ON CONFLICT DO NOTHING;
    SELECT * INTO head FROM chain_heads WHERE tenant_id = tenant FOR NO KEY UPDATE;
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
      e.source, e.target, e.api_version, e.kind, e.namespace, e.name, e.uid, e.changes::json, e.message, e.facets, e.omitted,
      e.actor_id, e.record, e.condition::json, e.users::json, e.object::json, e.object_digest, e.kept::json, e.since, e.until
    FROM ROWS FROM (
      json_to_recordset(entries) AS (
        type text, workspace text, composition text, generation integer, actor text, source text, target text,
        "apiVersion" text, kind text, namespace text, name text, uid text, changes text, message text, facets text[],
        "omittedChanges" integer, "actorId" text, record text, condition text, users text, object text,
        "objectDigest" text, kept text, since text, until text
      ),
      unnest(hashes)
    ) WITH ORDINALITY e (
      type, workspace, composition, generation, actor, source, target,
      api_version, kind, namespace, name, uid, changes, message, facets,
      omitted, actor_id, record, condition, users, object, object_digest, kept, since, until, hash
    )
    RETURNING seq, facets
  ), indexed AS (
    INSERT INTO history_facets SELECT tenant, unnest(facets), seq FROM appended
  )
  UPDATE chain_heads SET seq = head.seq + cardinality(digests), hash = head.hash, time = head.time
  WHERE tenant_id = tenant;
END
$$;
