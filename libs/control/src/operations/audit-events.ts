import { metrics } from '@opentelemetry/api';
import type { AuditBatch, EventCounts } from '@plumbline/audit';
import { jsonObjectSchema, Problem } from '@plumbline/model';
import { storeAuditBatch } from '@plumbline/store';
import { z } from 'zod';
import type { BodyKind } from '../bodies/body';
import { inWorkspace, ownViewOf, workspaceOf } from '../lookups';
import { operation } from '../operation';

const auditEvents: BodyKind<AuditBatch> = {
  schema: jsonObjectSchema.describe('An `audit.k8s.io/v1` EventList or Event. As NDJSON, one of them on each line'),
  formats: ['json', 'ndjson'],
  async parse(parser, source, tenantId) {
    if (!source) throw new Problem('Unparsable', 'send audit events as the body');
    return parser.auditEvents(source, tenantId);
  },
};

function count(tenant: string, { received, marked, malformed }: EventCounts): void {
  const description = 'Audit events that were taken in';
  const counter = metrics.getMeter('plumbline').createCounter('plumbline_audit_events', { description });
  const byOutcome = { marked, malformed, ignored: received - marked - malformed };
  for (const [outcome, events] of Object.entries(byOutcome)) counter.add(events, { tenant, outcome });
}

export const reportAuditEvents = operation({
  name: 'reportAuditEvents',
  summary: "Take in a cluster's audit events, to name the users behind edits",
  role: 'reporter',
  writes: true,
  input: inWorkspace,
  body: auditEvents,
  output: z.object({
    received: z.int(),
    marked: z.int().describe('Those that say that a request has changed a child, or has scaled anything'),
    malformed: z.int().describe('Those that were skipped'),
  }),
  async handler(call, { workspace }, batch) {
    await storeAuditBatch(call.db, ownViewOf(call), await workspaceOf(call, workspace), batch);
    count(call.tenant.name, batch.counts);
    return batch.counts;
  },
});
