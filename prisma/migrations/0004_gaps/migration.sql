-- A row lasts from when a workspace loses its composer until its children have been compared again.
CREATE TABLE gaps (
  workspace_id uuid PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
  since timestamptz(3) NOT NULL,
  recorded boolean NOT NULL DEFAULT false -- The history has its coverage.lost.
);
