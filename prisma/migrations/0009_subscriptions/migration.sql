CREATE TABLE subscriptions (
  id uuid PRIMARY KEY,
  tenant_id uuid NOT NULL REFERENCES tenants ON DELETE CASCADE,
  name text NOT NULL,
  version integer NOT NULL DEFAULT 1,
  endpoint bytea NOT NULL, -- The URL and the signing secret, sealed.
  format text NOT NULL,
  filter jsonb,
  scope jsonb NOT NULL, -- Its maker's, like its end.
  expires_at timestamptz(3),
  console_url text NOT NULL, -- Where its maker reached the service.
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  -- The replica that delivers, for as long as that lives. The epoch rises with each new one, and with each PUT.
  replica_id uuid,
  epoch integer NOT NULL DEFAULT 1,
  -- The cursor: every entry up to this one is dealt with.
  delivered_seq bigint NOT NULL,
  progress jsonb NOT NULL,
  next_at timestamptz(3) NOT NULL DEFAULT now(), -- Nothing is sent before this.
  UNIQUE (tenant_id, name)
);
