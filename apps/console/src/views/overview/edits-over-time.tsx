import { lazy, Suspense, useMemo, type ReactNode } from 'react';
import { Link } from 'wouter';
import { useAddress } from '../../addresses/use-address';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { CrashGuard } from '../../shell/crash-guard';
import { counted } from '../../text/names';
import { Empty, Loaded, Loading } from '../../ui/loaded';
import { Section } from '../../ui/page';
import { useNow } from '../../ui/time';

const BarChart = lazy(() => import('./bar-chart'));

/** The service counts by the hours and days of UTC. An hour is shown in the browser's time zone. */
const SPANS = {
  day: {
    text: '24 hours',
    by: 'hour',
    steps: 24,
    stepMs: 3_600_000,
    format: { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
  },
  month: {
    text: '30 days',
    by: 'day',
    steps: 30,
    stepMs: 86_400_000,
    format: { month: 'short', day: 'numeric', timeZone: 'UTC' },
  },
} as const;

interface ChartProps {
  span: (typeof SPANS)[keyof typeof SPANS];
  start: number;
  counts: { key: string; count: number }[];
}

function Chart({ span, start, counts }: ChartProps): ReactNode {
  const bars = useMemo(() => {
    const format = new Intl.DateTimeFormat('en', span.format);
    const byTime = new Map(counts.map(({ key, count }) => [Date.parse(key), count]));
    const times = Array.from({ length: span.steps }, (_, index) => start + index * span.stepMs);
    return times.map((time) => ({ label: format.format(time), count: byTime.get(time) ?? 0 }));
  }, [span, start, counts]);
  const total = counts.reduce((sum, { count }) => sum + count, 0);
  if (!total) return <Empty title={`No edit in the last ${span.text}`} />;
  const inWords = bars.filter(({ count }) => count).map(({ label, count }) => `${label}: ${count}`);
  return (
    <figure className="card">
      <figcaption className="muted">
        {counted(total, 'edit')} in the last {span.text}, by {span.by === 'day' ? 'day (UTC)' : 'hour'}
      </figcaption>
      <div className="chart" role="img" aria-label={inWords.join(', ')}>
        <CrashGuard>
          <Suspense fallback={<Loading />}>
            <BarChart bars={bars} />
          </Suspense>
        </CrashGuard>
      </div>
    </figure>
  );
}

export function EditsOverTime(): ReactNode {
  const address = useAddress();
  const span = address.one('span') === 'month' ? SPANS.month : SPANS.day;
  const start = (Math.floor(useNow() / span.stepMs) - span.steps + 1) * span.stepMs;
  const query = api.useQuery('get', `${T}/drift-counts`, {
    params: { path: { tenant: useTenant() }, query: { by: span.by, since: new Date(start).toISOString() } },
  });
  const spans = (
    <div className="toggles">
      {Object.entries(SPANS).map(([name, one]) => (
        <Link key={name} href={address.with({ span: name })} aria-current={one === span || undefined}>
          {one.text}
        </Link>
      ))}
    </div>
  );
  return (
    <Section title="Edits over time" aside={spans}>
      <Loaded query={query}>{({ items }) => <Chart span={span} start={start} counts={items} />}</Loaded>
    </Section>
  );
}
