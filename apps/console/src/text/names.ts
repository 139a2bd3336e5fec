// How things are named in a sentence or a cell.
import type { ChildRef, Condition, User } from '../api/types';
import { prose } from './values';

export const number = (count: number): string => count.toLocaleString('en');

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** The service's messages start in lower case and have no full stop. A name at the start keeps its spelling. */
export function sentence(text: string): string {
  const whole = /[.?!…]$/.test(text) ? text : `${text}.`;
  return prose(whole).replace(/^[a-z](?=[a-z]*[ ,])/, (first) => first.toUpperCase());
}

export const childName = ({ kind, name }: ChildRef): string => `${kind}/${name}`;

/** Its namespace, after its workspace where that is not `home`. */
export function childPlace({ workspace, namespace }: ChildRef, home?: string): string {
  return [workspace !== home && workspace, namespace].filter(Boolean).join(' / ');
}

export const childKey = ({ workspace, apiVersion, kind, namespace, name }: ChildRef): string =>
  JSON.stringify([workspace, apiVersion, kind, namespace, name]);

export function userName({ name, certain }: User): string {
  return certain ? name : `${name} (not certain)`;
}

export function conditionOf(
  { status }: { status: { conditions: Condition[] } },
  type: Condition['type'],
): Condition | undefined {
  return status.conditions.find((condition) => condition.type === type);
}

export const distinct = <Value>(values: Value[]): Value[] => [...new Set(values)];
