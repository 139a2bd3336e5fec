import type { Scale } from './scales';

export interface Run {
  scale: Scale;
  progress(step: string): void;
  /** Where the service writes its CPU profiles. */
  profileDir?: string;
  /** The `plumbline.js` of another release, to compare with. */
  against?: string;
}

/** Lower is better. `range`, `bound` and `aim` are for the ratio where there is an `against`, and otherwise for the value. */
export interface Figure {
  name: string;
  value: number;
  unit: 'ms' | 's' | 'kB' | 'KiB' | 'MiB' | '%' | '';
  against?: { name: string; value: number };
  /** Of several runs. */
  range?: [number, number];
  bound?: number;
  aim?: number;
}

/** Starts servers of its own, which end with it. */
export type Scenario = (run: Run) => AsyncIterable<Figure>;

/** For a cost at ten times the size. */
export const LINEAR = { bound: 11, aim: 10 };

export const [KiB, MiB] = [2 ** 10, 2 ** 20];

export const count = (value: number): string => value.toLocaleString('en');
