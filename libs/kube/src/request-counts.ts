// The metric of requests to API servers. It is observed, since the SDK's own counter hashes its labels at each request.
import { metrics } from '@opentelemetry/api';
import { cached } from '@plumbline/model';

const counts = new Map<string, { verb: string; code: string; count: number }>();

function observeCounts(): void {
  metrics
    .getMeter('plumbline')
    .createObservableCounter('plumbline_kube_requests_total', { description: 'Requests to API servers' })
    .addCallback((result) => counts.forEach(({ count, ...labels }) => result.observe(count, labels)));
}

export function countRequest(verb: string, code: number | 'none'): void {
  if (!counts.size) observeCounts();
  cached(counts, `${verb} ${code}`, () => ({ verb, code: String(code), count: 0 })).count += 1;
}
