-- How many changes did not fit into an entry or a record.
ALTER TABLE history ADD COLUMN omitted_changes integer;
ALTER TABLE drift_records ADD COLUMN omitted_changes integer;

-- The real values of a record whose changes are masked or cut. Compressed and sealed.
ALTER TABLE drift_records ADD COLUMN exact bytea;
CREATE INDEX drift_records_sealed ON drift_records (id) WHERE exact IS NOT NULL;

-- Call it last in a transaction: the head stays locked until the commit, so sequence order is commit order.
CREATE OR REPLACE FUNCTION append_history(tenant uuid, entries json) RETURNS void LANGUAGE plpgsql AS $$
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
      e.source, e.target, e.api_version, e.kind, e.namespace, e.name, e.uid, e.changes::json, e.message, e.facets, e.omitted
    FROM ROWS FROM (
      json_to_recordset(entries) AS (
        type text, workspace text, composition text, generation integer, actor text, source text, target text,
        "apiVersion" text, kind text, namespace text, name text, uid text, changes text, message text, facets text[],
        "omittedChanges" integer
      ),
      unnest(hashes)
    ) WITH ORDINALITY e (
      type, workspace, composition, generation, actor, source, target,
      api_version, kind, namespace, name, uid, changes, message, facets, omitted, hash
    )
    RETURNING seq, facets
  ), indexed AS (
    INSERT INTO history_facets SELECT tenant, unnest(facets), seq FROM appended
  )
  UPDATE history_heads SET seq = head.seq + cardinality(digests), hash = head.hash, time = head.time
  WHERE tenant_id = tenant;
END
$$;
