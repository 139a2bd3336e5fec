// The exporters read their own OTEL_* settings. Only whether to start one is decided here.
import { getBooleanFromEnv, getStringFromEnv, getStringListFromEnv } from '@opentelemetry/core';

type Signal = 'TRACES' | 'METRICS';

function otlpSetting(signal: Signal, name: string): string | undefined {
  return getStringFromEnv(`OTEL_EXPORTER_OTLP_${signal}_${name}`) ?? getStringFromEnv(`OTEL_EXPORTER_OTLP_${name}`);
}

/**
 * OTLP is sent only where its exporter is named or an endpoint is set. OpenTelemetry's own default is to send always,
 * to a collector on localhost that most installations do not have.
 */
export function sendsOtlp(signal: Signal): boolean {
  if (getBooleanFromEnv('OTEL_SDK_DISABLED')) return false;
  const exporters = getStringListFromEnv(`OTEL_${signal}_EXPORTER`);
  if (!(exporters?.includes('otlp') ?? otlpSetting(signal, 'ENDPOINT'))) return false;
  const protocol = otlpSetting(signal, 'PROTOCOL') ?? 'http/protobuf';
  if (protocol === 'http/protobuf') return true;
  throw new Error(
    `OTEL_EXPORTER_OTLP_PROTOCOL is ${protocol}, but only http/protobuf is sent (a collector's port 4318)`,
  );
}
