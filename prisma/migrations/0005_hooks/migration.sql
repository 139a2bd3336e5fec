-- 'change', 'rollback' or 'accept'. A revision of release 0.1.0 has none, and is applied with no waves or hooks.
ALTER TABLE revisions ADD cause text;

ALTER TABLE compositions
  -- The compositions of its newest spec's dependsOn, each as workspace/name.
  ADD depends_on text[] NOT NULL DEFAULT '{}',
  -- It has a row in hook_rounds. A load waits for this row's lock, and a subquery would miss the commit that held it.
  ADD has_round boolean NOT NULL DEFAULT false;

-- The newest round of a composition's hooks: those of one revision, or of its deletion.
CREATE TABLE hook_rounds (
  composition_id uuid PRIMARY KEY REFERENCES compositions ON DELETE CASCADE,
  id uuid NOT NULL,
  generation integer NOT NULL,
  event text NOT NULL,
  state text NOT NULL,
  -- The rendered hooks of a deletion, compressed and sealed. A blueprint cannot be rendered once its children are gone.
  hooks bytea
);

-- The runs of that round, and those of earlier rounds whose Job or Pod may still exist.
CREATE TABLE hook_runs (
  id uuid PRIMARY KEY,
  seq bigint GENERATED ALWAYS AS IDENTITY,
  composition_id uuid NOT NULL REFERENCES compositions ON DELETE CASCADE,
  target_id uuid NOT NULL REFERENCES workspaces ON DELETE CASCADE,
  round_id uuid NOT NULL,
  generation integer NOT NULL,
  event text NOT NULL,
  phase text NOT NULL,
  hook_key text NOT NULL,
  api_version text NOT NULL,
  kind text NOT NULL,
  namespace text,
  name text NOT NULL,
  uid text,
  state text NOT NULL,
  message text,
  remains text,
  delete_on text[] NOT NULL,
  is_retried boolean NOT NULL DEFAULT false,
  started_at timestamptz(3) NOT NULL DEFAULT now(),
  ended_at timestamptz(3)
);
CREATE INDEX hook_runs_composition ON hook_runs (composition_id);
CREATE INDEX hook_runs_target ON hook_runs (target_id);
