// A diff by lines. It is loaded when first needed, and draws only the rows in sight.
import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { counted } from '../text/names';
import { Callout, Failure } from '../ui/callout';
import { Loading } from '../ui/loaded';
import { askWorker } from './ask-worker';
import { DiffLine } from './diff-line';
import type { Diff, Gap, Row } from './rows';

/** Up to this many rows are all drawn, so that the browser can search and copy them. */
const FEW_ROWS = 60;
const ROW_HEIGHT = 20;

interface RowsProps {
  rows: Row[];
  /** The row to bring into sight. */
  firstIndex: number;
  draw(row: Row): ReactNode;
}

function ManyRows({ rows, firstIndex, draw }: RowsProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  useEffect(() => void virtualizer.scrollToIndex(firstIndex, { align: 'center' }), [virtualizer, firstIndex]);
  return (
    <div ref={scroller} className="diff-scroller" tabIndex={0} role="group" aria-label={counted(rows.length, 'line')}>
      <div style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => (
          <div key={index} ref={virtualizer.measureElement} data-index={index} style={{ top: start }}>
            {draw(rows[index]!)}
          </div>
        ))}
      </div>
    </div>
  );
}

export default function LineDiff({ from, to }: { from: unknown; to: unknown }): ReactNode {
  const [opened, setOpened] = useState<Gap>();
  const showsAll = opened !== undefined;
  const [result, setResult] = useState<Diff | Error>();
  useEffect(() => {
    let isCurrent = true;
    const show = (outcome: Diff | Error): void => void (isCurrent && setResult(outcome));
    askWorker({ from, to, showsAll }).then(show, show);
    return () => void (isCurrent = false);
  }, [from, to, showsAll]);

  if (!result) return <Loading>Comparing…</Loading>;
  if (result instanceof Error) return <Failure error={result} />;
  const draw = (row: Row): ReactNode =>
    row.type === 'gap' ? (
      <button type="button" className="diff-gap" title="Show all lines" onClick={() => setOpened(row)}>
        ⋯ {counted(row.count, 'unchanged line')}
      </button>
    ) : (
      <DiffLine {...row} />
    );
  const { rows, isCoarse } = result;
  // The reader stays where the gap was that they have opened.
  const start = opened ? rows.findIndex((row) => row.from === opened.from) : 0;
  if (rows.length <= FEW_ROWS) return rows.map((row, index) => <div key={index}>{draw(row)}</div>);
  return (
    <>
      {isCoarse && (
        <Callout tone="quiet">
          Too many lines differ to mark each. All from the first change to the last are shown as replaced.
        </Callout>
      )}
      <ManyRows rows={rows} firstIndex={Math.max(start, 0)} draw={draw} />
    </>
  );
}
