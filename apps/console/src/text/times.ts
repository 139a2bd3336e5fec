const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
] as const;

/** Such as `5 min ago` or `in 2 h`. Within a minute the two clocks may differ by more than the times do. */
export function relativeTime(time: number, now: number): string {
  const seconds = Math.abs(time - now) / 1000;
  if (seconds < 60) return time - now > 10_000 ? 'in under a minute' : 'just now';
  const [unit, size] = UNITS.find(([, length]) => seconds >= 2 * length) ?? UNITS[2];
  const span = `${Math.round(seconds / size)} ${unit}`;
  return time > now ? `in ${span}` : `${span} ago`;
}

/** In the browser's time zone. */
export function exactTime(time: Date): string {
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace('T', ' ');
}

/** The service's messages give the end of a pause, a hold or a grant in UTC. */
export function withLocalTimes(message: string): string {
  return message.replace(/(?<=until )\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (text) =>
    Number.isNaN(Date.parse(text)) ? text : exactTime(new Date(text)),
  );
}
