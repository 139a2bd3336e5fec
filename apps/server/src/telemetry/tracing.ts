import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import type { Resource } from '@opentelemetry/resources';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { sendsOtlp } from './otlp-settings';

/** With no exporter nothing is registered: spans stay no-ops, and no promise pays for carrying a context. */
export function startTracing(resource: Resource): NodeTracerProvider | undefined {
  if (!sendsOtlp('TRACES')) return undefined;
  const provider = new NodeTracerProvider({
    resource,
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  // Only the trace context is propagated. The default would add baggage, which is a tenant's text, of any size.
  provider.register({ propagator: new W3CTraceContextPropagator() });
  return provider;
}
