-- Differs in a database that was loaded from a dump or made from a template. A restart or a failover keeps it.
CREATE FUNCTION database_identity() RETURNS text LANGUAGE sql STABLE AS $$
  SELECT concat_ws('/', system_identifier, d.oid, 'compositions'::regclass::oid)
  FROM pg_control_system(), pg_database d WHERE datname = current_database()
$$;

ALTER TABLE compositions
  -- The database in which it was last checked for a restore.
  ADD reviewed_in text NOT NULL DEFAULT database_identity(),
  -- The watermark that it has been paused for, so that a resume is final.
  ADD heeded_watermark text;

-- No write to its CRD that this database knows of bears a later stamp.
ALTER TABLE publications ADD stamped_at timestamptz(3) NOT NULL DEFAULT now();
UPDATE publications SET stamped_at = created_at;

-- When a pause was last asked for. Redis holds this time too, so a later one there is of a pause that was lost.
ALTER TABLE workspaces ADD pause_set_at timestamptz(3);
ALTER TABLE compositions ADD pause_set_at timestamptz(3);
