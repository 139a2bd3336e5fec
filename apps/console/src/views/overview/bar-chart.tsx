// Loaded when first needed.
import { useEffect, useRef, useSyncExternalStore, type ReactNode } from 'react';
import uPlot from 'uplot';

export interface Bar {
  label: string;
  count: number;
}

const HEIGHT = 150;
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
const darkScheme = matchMedia('(prefers-color-scheme: dark)');

function onSchemeChange(listener: () => void): () => void {
  darkScheme.addEventListener('change', listener);
  return () => darkScheme.removeEventListener('change', listener);
}

function optionsOf(box: HTMLElement, bars: Bar[]): uPlot.Options {
  const style = getComputedStyle(box);
  const axis = { stroke: style.getPropertyValue('--muted'), font: `12px ${style.fontFamily}`, ticks: { show: false } };
  const labelOf = (index: number): string => bars[index]?.label ?? '';
  const tellPointed = ({ cursor, over }: uPlot): void => {
    const bar = bars[cursor.idx ?? -1];
    over.title = bar ? `${bar.label}: ${bar.count}` : '';
  };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
    hooks: { setCursor: [tellPointed] },
    scales: {
      x: { time: false, range: [-0.5, bars.length - 0.5] },
      y: { range: (_, __, most) => [0, Math.max(most, 4)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        incrs: [1, 2, 3, 4, 6, 8, 12],
        grid: { show: false },
        values: (_, indexes) => indexes.map(labelOf),
      },
      {
        ...axis,
        size: 48,
        space: 28,
        incrs: WHOLE_STEPS,
        grid: { stroke: style.getPropertyValue('--line'), width: 1 },
      },
    ],
    series: [
      {},
      {
        fill: style.getPropertyValue('--accent'),
        width: 0,
        paths: uPlot.paths.bars!({ size: [0.7, 40] }),
        points: { show: false },
      },
    ],
  };
}

export default function BarChart({ bars }: { bars: Bar[] }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  // A canvas does not follow the style sheet by itself.
  const isDark = useSyncExternalStore(onSchemeChange, () => darkScheme.matches);
  useEffect(() => {
    const element = box.current!;
    const chart = new uPlot(optionsOf(element, bars), [[...bars.keys()], bars.map(({ count }) => count)], element);
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [bars, isDark]);
  return <div ref={box} />;
}
