-- What a composition's large prunes are measured against, and which of them someone has agreed to.
CREATE TABLE prune_guards (
  composition_id uuid PRIMARY KEY REFERENCES compositions ON DELETE CASCADE,
  confirmed text[] NOT NULL DEFAULT '{}', -- The keys of the children that may go.
  generation integer NOT NULL DEFAULT 0, -- The one that drops them. It may be still to come.
  covers_all boolean NOT NULL DEFAULT false, -- Whatever the first whole render of that generation drops may go.
  basis integer, -- How many children there were when the prune that is under way began.
  annotation text -- The value of its root's confirm-prune annotation that has had its effect.
);

-- The children that are marked to be kept by a fleet or a publication which has changed since this revision.
ALTER TABLE revisions ADD COLUMN upcoming_marks text[] NOT NULL DEFAULT '{}';

-- Release 0.1.0 asked before it stored a user's or a fleet's spec, and did not note the answer.
INSERT INTO prune_guards (composition_id, generation, covers_all)
SELECT c.id, c.generation + awaited.is_behind::integer, true
FROM compositions c, LATERAL (
  SELECT EXISTS (
    SELECT FROM deliveries d JOIN fleets f ON f.id = d.fleet_id
    WHERE c.owner ->> 'type' = 'fleet' AND d.workspace_id = c.workspace_id AND f.name = c.name AND f.state <> 'complete'
      AND split_part(d.variant, ' ', 1) <> f.generation::text
  ) AS is_behind
) awaited
WHERE c.owner ->> 'type' IS DISTINCT FROM 'root' AND (awaited.is_behind OR NOT c.status -> 'conditions' @> jsonb_build_array(
  jsonb_build_object('type', 'Applied', 'status', 'True', 'observedGeneration', c.generation)));
