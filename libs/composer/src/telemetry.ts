import {
  context,
  metrics,
  propagation,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  type Attributes,
  type Histogram,
} from '@opentelemetry/api';

const BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

const DESCRIPTIONS = {
  plumbline_drift_revert_seconds: 'From seeing an edit to the reply that shows it reverted',
  plumbline_reconcile_seconds: 'The length of one pass over a composition',
  plumbline_queue_wait_seconds: 'From a trigger to the start of its pass',
};

const histograms = new Map<string, Histogram>();

export function observe(name: keyof typeof DESCRIPTIONS, tenant: string, ms: number): void {
  if (!histograms.has(name)) {
    const options = { description: DESCRIPTIONS[name], advice: { explicitBucketBoundaries: BUCKETS } };
    histograms.set(name, metrics.getMeter('plumbline').createHistogram(name, options));
  }
  histograms.get(name)?.record(ms / 1000, { tenant });
}

/** The span names no error text, which may quote a Secret. */
export function inSpan<T>(name: string, attributes: Attributes, work: () => Promise<T>): Promise<T> {
  return trace.getTracer('plumbline').startActiveSpan(name, { attributes }, async (span) => {
    try {
      return await work();
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      span.end();
    }
  });
}

/** Goes on with the trace of the API call that asked for `work`, where there is one. */
export function continueTrace<T>(
  traceparent: string | undefined,
  queuedAt: number,
  work: () => Promise<T>,
): Promise<T> {
  if (!traceparent) return work();
  const parent = propagation.extract(ROOT_CONTEXT, { traceparent });
  trace.getTracer('plumbline').startSpan('queue', { startTime: queuedAt }, parent).end();
  return context.with(parent, work);
}
